package main

import (
	"context"
	"fmt"
)

type refundRequest struct {
	Order int `json:"order" jsonschema:"The number of the order"`
}

func refund(_ context.Context, in refundRequest) (string, error) {
	fmt.Println("bank: refunding order", in.Order)
	return "Refunded.", nil
}
