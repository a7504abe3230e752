package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// The kinds that the simulator serves.
const (
	gitRepository   = "GitRepository.v1.source.toolkit.fluxcd.io"
	kustomization   = "Kustomization.v1.kustomize.toolkit.fluxcd.io"
	imageRepository = "ImageRepository.v1.image.toolkit.fluxcd.io"
	imagePolicy     = "ImagePolicy.v1.image.toolkit.fluxcd.io"
)

// tagsAnnotation stands in for a registry. It has the tags of an ImageRepository, the best one first.
const tagsAnnotation = "fluxsim/tags"

func stub(kind, name string) *unstructured.Unstructured {
	versioned, _ := schema.ParseKindArg(kind)
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(*versioned)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

func (s *simulator) follow(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if err := errors.Join(s.each(ctx, gitRepository, s.fetch), s.each(ctx, kustomization, s.apply), s.each(ctx, imagePolicy, s.selectTag)); err != nil {
			fmt.Fprintln(os.Stderr, "fluxsim:", err)
		}
		return false, nil
	})
}

func (s *simulator) each(ctx context.Context, kind string, reconcile func(context.Context, *unstructured.Unstructured) error) error {
	list := &unstructured.UnstructuredList{Object: stub(kind, "").Object}
	err := s.client.List(ctx, list, client.InNamespace(namespace))
	for _, obj := range list.Items {
		err = errors.Join(err, reconcile(ctx, &obj))
	}
	return err
}

// isDue reports whether an object has a generation or a request that is not answered.
func isDue(obj *unstructured.Unstructured) bool {
	status := flux.StatusOf(obj)
	return status.Condition(meta.ReadyCondition).ObservedGeneration != obj.GetGeneration() ||
		status.LastHandledReconcileAt != obj.GetAnnotations()[meta.ReconcileRequestAnnotation]
}

func (s *simulator) fetch(ctx context.Context, source *unstructured.Unstructured) error {
	if flux.HeldRevision(source) == "" || !isDue(source) {
		return nil
	}
	found, err := s.readCommit(ctx, flux.HeldRevision(source))
	if err != nil {
		return err
	}
	fetched := readyStatus(source)
	fetched.Artifact = &found.Artifact
	return s.setStatus(ctx, source, fetched)
}

func (s *simulator) apply(ctx context.Context, manager *unstructured.Unstructured) error {
	m := flux.ReadManager(manager)
	if m.ID.Name != "apps" {
		return nil
	}
	source := stub(gitRepository, m.Source.Name)
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(source), source); err != nil {
		return err
	}
	revision := flux.StatusOf(source).Artifact.Revision
	if revision == "" || revision == m.AttemptedRevision && !isDue(manager) {
		return nil
	}
	found, err := s.readCommit(ctx, revision)
	if err != nil {
		return err
	}
	return s.kustomize.Reconcile(ctx, namespace, m.ID.Name, found.Manifests)
}

// selectTag has a policy select the best tag that its ImageRepository does not exclude.
func (s *simulator) selectTag(ctx context.Context, policy *unstructured.Unstructured) error {
	repository := stub(imageRepository, flux.SelectionOf(policy).Repository.Name)
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(repository), repository); err != nil {
		return err
	}
	image, _ := flux.ScanOf(repository)
	excluded, err := regexp.Compile(strings.Join(flux.ExclusionsOf(repository), "|"))
	if err != nil {
		return err
	}
	tags := slices.DeleteFunc(strings.Fields(repository.GetAnnotations()[tagsAnnotation]), excluded.MatchString)
	if len(tags) == 0 || flux.SelectionOf(policy).Image == image+":"+tags[0] && !isDue(policy) {
		return nil
	}
	selected := readyStatus(policy)
	selected.LatestRef = &imageRef{image, tags[0]}
	return s.setStatus(ctx, policy, selected)
}
