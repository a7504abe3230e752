package action_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

type user struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User user   `json:"user"`
}

type status struct{ State, Context string }

// gitHub stands in for the API of pull request 7 of acme/fleet, whose head is abc. It knows the tokens "write" and "read".
type gitHub struct {
	url      string
	mu       sync.Mutex
	comments []comment
	statuses []status
}

func newGitHub(t *testing.T) *gitHub {
	g, routes := &gitHub{}, http.NewServeMux()
	decode := func(r *http.Request, into any) {
		if err := json.NewDecoder(r.Body).Decode(into); err != nil {
			t.Errorf("%s %s: %v", r.Method, r.URL, err)
		}
	}
	routes.HandleFunc("GET /repos/acme/fleet/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		page, _ := strconv.Atoi(r.FormValue("page"))
		_ = json.NewEncoder(w).Encode(append([]comment{}, g.comments[min(len(g.comments), (page-1)*size):min(len(g.comments), page*size)]...))
	})
	routes.HandleFunc("POST /repos/acme/fleet/issues/7/comments", func(_ http.ResponseWriter, r *http.Request) {
		posted := comment{ID: len(g.comments), User: user{"github-actions[bot]", "Bot"}}
		decode(r, &posted)
		g.comments = append(g.comments, posted)
	})
	routes.HandleFunc("PATCH /repos/acme/fleet/issues/comments/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		decode(r, &g.comments[id])
	})
	routes.HandleFunc("POST /repos/acme/fleet/statuses/{commit}", func(_ http.ResponseWriter, r *http.Request) {
		var posted status
		decode(r, &posted)
		g.statuses = append(g.statuses, posted)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if token := r.Header.Get("Authorization"); token != "Bearer write" && (token != "Bearer read" || r.Method != http.MethodGet) {
			http.Error(w, "Resource not accessible by integration", http.StatusForbidden)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}
