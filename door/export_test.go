package door

import "net/http"

// OwnTransport lets a test trust its own certificate.
func (a *Adapter) OwnTransport() *http.Transport { return a.transport.(*http.Transport) }
