package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/internal/jsonerr"
	"github.com/bellows-autoscaler/bellows/internal/redact"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// asJSON answers with the value that ask returns.
func asJSON[T any](ask func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := ask(r)
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
		}
		return err
	}
}

// withBody is asJSON for a request whose body is JSON, of up to limit bytes.
func withBody[Body, T any](limit int64, ask func(*http.Request, Body) (T, error)) handler {
	return asJSON(func(r *http.Request) (none T, _ error) {
		body, err := readJSON[Body](r, limit)
		if err != nil {
			return none, fmt.Errorf("%w: %w", admin.ErrBadRequest, err)
		}
		return ask(r, body)
	})
}

// A handler returns its error before it has written anything. The error is then the answer.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err, status := h(w, r), http.StatusServiceUnavailable
	switch {
	case err == nil:
		return
	case errors.Is(err, engine.ErrUnknownGroup), errors.Is(err, members.ErrUnknownMember):
		status = http.StatusNotFound
	case errors.Is(err, core.ErrBadRequest):
		status = http.StatusConflict
	case errors.Is(err, admin.ErrBadRequest), errors.Is(err, engine.ErrBadOverride):
		status = http.StatusBadRequest
	}
	refuse(w, r, status, redact.Text(err.Error()))
}

// readJSON reads a body of up to limit bytes. It insists on JSON's media type, which no form can send.
func readJSON[T any](r *http.Request, limit int64) (request T, err error) {
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		return request, errors.New("its Content-Type must be application/json")
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, limit))
	if err != nil {
		return request, fmt.Errorf("reading its body, which may be up to %d KiB: %w", limit>>10, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(bom.Strip(body)))
	decoder.DisallowUnknownFields()
	if err := jsonerr.Decode(decoder, &request); err != nil {
		return request, fmt.Errorf("its body must be one JSON object: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return request, errors.New("its body must be one JSON object, with nothing after it")
	}
	return request, nil
}

// parameter reads an optional parameter of a query. If it is absent the value is zero.
func parameter[T any](query url.Values, name string, parse func(string) (T, error)) (value T, err error) {
	if !query.Has(name) {
		return value, nil
	}
	if value, err = parse(query.Get(name)); err != nil {
		err = fmt.Errorf("%w: %s: %w", admin.ErrBadRequest, name, err)
	}
	return value, err
}
