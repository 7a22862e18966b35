package main

import (
	"context"
	"errors"
	"sync"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// shop is a tenant: a business whose customers talk to the service.
type shop struct {
	instructions string
	// keys are the shop's own with providers. Without one, the service's is used.
	keys map[door.Provider]string
	// prices are in cents, and orders above approveAbove need the shop's staff.
	prices       map[string]int
	approveAbove int
	tracksOrders bool
}

// service runs every shop's conversations on one node. Each session is labelled with its shop and its customer.
type service struct {
	shops map[string]shop

	mu sync.Mutex
	// charges stands for a table whose primary key is the charge's id.
	charges map[string]actors.Charge
}

func newService() *service {
	return &service{charges: map[string]actors.Charge{}, shops: map[string]shop{
		"teas": {
			instructions: "You work for a tea shop.", keys: map[door.Provider]string{door.Anthropic: "key-of-teas"},
			prices: map[string]int{"sencha": 900, "teapot": 4500}, approveAbove: 5000,
		},
		"bikes": {instructions: "You work for a bicycle shop.", prices: map[string]int{"bell": 1200}, approveAbove: 100_000, tracksOrders: true},
	}}
}

// config lacks only a store.
func (s *service) config(model door.Model) actors.Config {
	return actors.Config{Agents: s.agents(model), Prepare: s.prepare, Bill: s.bill}
}

func (s *service) shopOf(ctx context.Context) shop {
	return s.shops[actors.InvocationOf(ctx).Label("shop")]
}

func (s *service) prepare(ctx context.Context) (actors.Setup, error) {
	shop, known := s.shops[actors.InvocationOf(ctx).Label("shop")]
	if !known {
		return actors.Setup{}, messages.ErrRefusal.Errorf("this session belongs to no shop")
	}
	setup := actors.Setup{Instructions: shop.instructions, Keys: shop.keys}
	if shop.tracksOrders {
		setup.Tools = []actors.Tool{trackOrder}
	}
	return setup, nil
}

func (s *service) bill(_ context.Context, charge actors.Charge) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.charges[charge.ID] = charge // INSERT … ON CONFLICT (id) DO NOTHING
	return nil
}

// invoice adds up what a shop has used.
func (s *service) invoice(shop string) (total messages.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, charge := range s.charges {
		if charge.Labels["shop"] == shop {
			total = total.Add(charge.Usage)
		}
	}
	return total
}

// erase deletes all that is stored of one customer, whatever their sessions are doing. Their usage is billed first.
func erase(ctx context.Context, node *actors.Node, who customer) error {
	for {
		page, err := node.Find(ctx, actors.Query{Labels: who.labels()})
		if err != nil || len(page.Sessions) == 0 {
			return err
		}
		for _, session := range page.Sessions {
			_, err := node.Session(session.ID).Do(ctx, messages.Delete{Force: true, Descendants: true})
			if err != nil && !errors.Is(err, messages.ErrNotFound) {
				return err
			}
		}
	}
}
