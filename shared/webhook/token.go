package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"
)

// Challenge is the WWW-Authenticate header of a request that lacks a token.
const Challenge = `Basic realm="bellows"`

// TokenHolder looks for a token which is known: as a Bearer token, as Basic's password or lone user name, or as
// the query parameter "token". The function lookUp says who holds a token, and is never given an empty one.
func TokenHolder[T any](r *http.Request, lookUp func(token string) (holder T, ok bool)) (none T, _ bool) {
	for _, offered := range offeredTokens(r) {
		if offered == "" {
			continue
		}
		if holder, ok := lookUp(offered); ok {
			return holder, true
		}
	}
	return none, false
}

// RequireToken passes on only the requests that have a TokenHolder.
func RequireToken[T any](lookUp func(token string) (holder T, ok bool), next func(http.ResponseWriter, *http.Request, T)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if holder, ok := TokenHolder(r, lookUp); ok {
			next(w, r, holder)
			return
		}
		w.Header().Set("WWW-Authenticate", Challenge)
		http.Error(w, "the token is missing or wrong", http.StatusUnauthorized)
	})
}

// SameToken compares digests, so that the time which it takes shows neither a token's length nor its bytes.
func SameToken(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// AlarmToken derives from a server's token one that can raise only the named alarm.
func AlarmToken(token, alarm string) string { return sign(token, alarmID(alarm)) }

// OpenAlarmToken reports whether offered was derived from the token, and returns the test for its alarm.
func OpenAlarmToken(token, offered string) (isFor func(alarm string) bool, ok bool) {
	id, _, _ := strings.Cut(offered, ".")
	return func(alarm string) bool { return alarmID(alarm) == id }, token != "" && SameToken(offered, sign(token, id))
}

func alarmID(alarm string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(alarm))) }

func sign(token, id string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("alarm " + id))
	return fmt.Sprintf("%s.%.16x", id, mac.Sum(nil))
}

func offeredTokens(r *http.Request) []string {
	inURL := r.URL.Query().Get("token")
	// A base64 token pasted into a URL has each "+" read as a space.
	offered := []string{inURL, strings.ReplaceAll(inURL, " ", "+")}
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		offered = append(offered, strings.TrimSpace(value))
	}
	if user, password, ok := r.BasicAuth(); ok && password == "" {
		offered = append(offered, user)
	} else if ok {
		offered = append(offered, password)
	}
	return offered
}
