package main

import (
	"context"
	"fmt"
)

type refundRequest struct {
	Order int `json:"order" jsonschema:"The number of the order"`
}

func refund(ctx context.Context, in refundRequest) (string, error) {
	fmt.Println("bank: refunding order", in.Order)
	if in.Order == 13 { // the bank never answers
		<-ctx.Done()
		return "", ctx.Err()
	}
	return "Refunded.", nil
}
