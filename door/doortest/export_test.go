package doortest

// AnySignature accepts signatures that another server issued.
func AnySignature() Option { return func(c *config) { c.anySignature = true } }
