package prompt

import (
	"runtime"
	"sync"
	"weak"
)

// shared keeps each value only while something else holds it, since sessions can bring any number of their own.
type shared[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
}

// get returns the value that others hold for a key, or else builds one.
func (s *shared[K, V]) get(key K, build func() *V) *V {
	if known := s.share(key, nil); known != nil {
		return known
	}
	return s.share(key, build())
}

// share returns the value that is held for a key. If there is none it keeps and returns fresh, which may be nil.
func (s *shared[K, V]) share(key K, fresh *V) *V {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.values[key].Value(); known != nil || fresh == nil {
		return known
	}
	if s.values == nil {
		s.values = map[K]weak.Pointer[V]{}
	}
	s.values[key] = weak.Make(fresh)
	runtime.AddCleanup(fresh, s.forget, key)
	return fresh
}

func (s *shared[K, V]) forget(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values[key].Value() == nil {
		delete(s.values, key)
	}
}
