package bedrock_test

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/bedrock"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
)

var madeUp = credentials.NewStaticCredentialsProvider("AKIDMADEUP", "made-up-secret", "session-2")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// reply returns the bytes of a streamed answer.
func reply(t testing.TB) []byte {
	server := must(doortest.Start(doortest.Sequence(doortest.Say("Hello"))))
	defer server.Close()
	const request = `{"anthropic_version":"bedrock-2023-05-31","max_tokens":9,"messages":[{"role":"user","content":"hi"}]}`
	response, err := http.Post(server.URL+"/model/m/invoke-with-response-stream", "application/json", strings.NewReader(request))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

// serve answers each request for which refuse, if there is one, gives no reason to refuse it.
func serve(t testing.TB, refuse func(*http.Request) string) string {
	stream := reply(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuse != nil {
			if reason := refuse(r); reason != "" {
				http.Error(w, fmt.Sprintf(`{"message":%q}`, reason), http.StatusForbidden)
				return
			}
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		_, _ = w.Write(stream)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

var signedHeaders = regexp.MustCompile(`SignedHeaders=([^,]+)`)

// verify signs again what has arrived, as AWS does.
func verify(r *http.Request) string {
	if token := r.Header.Get("X-Amz-Security-Token"); token != madeUp.Value.SessionToken {
		return "The security token " + token + " is expired"
	}
	sum := sha256.Sum256(must(io.ReadAll(r.Body)))
	again := &http.Request{Method: r.Method, URL: r.URL, Host: r.Host, ContentLength: r.ContentLength, Header: http.Header{}}
	for name := range strings.SplitSeq(signedHeaders.FindStringSubmatch(r.Header.Get("Authorization"))[1], ";") {
		if name != "host" && name != "content-length" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	at := must(time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")))
	err := v4.NewSigner().SignHTTP(r.Context(), madeUp.Value, again, hex.EncodeToString(sum[:]), "bedrock", "eu-west-3", at)
	if err != nil || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
		return "The signature does not match"
	}
	return ""
}

// caller returns a function that sends a history of about this many bytes.
func caller(t testing.TB, model door.Model, size int) func() error {
	model.Provider, model.MinBackoff = door.Bedrock, time.Millisecond
	model.Name = "arn:aws:bedrock:eu-west-3:123456789012:inference-profile/eu.anthropic.claude-haiku-4-5-20251001-v1:0"
	a := must(door.NewAdapter(model))
	t.Cleanup(a.Close)
	spans := slices.Repeat([]fold.Span{{Input: fold.Content{Text: strings.Repeat("word ", 800)}}}, 1+size/4000)
	call := door.Call{Transcript: fold.Of(a.Encoder(), spans...)}
	return func() error {
		_, err := a.Complete(t.Context(), call)
		return err
	}
}

// useProfile gives the SDK made-up keys and a configuration file, so that it looks for nothing else.
func useProfile(t *testing.T, content string) {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"AWS_CONFIG_FILE": file, "AWS_SHARED_CREDENTIALS_FILE": file + ".none", "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "AKIDMADEUP", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_REGION": "eu-west-3",
		"AWS_ENDPOINT_URL": "", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "",
	} {
		t.Setenv(name, value)
	}
}

func TestTheEndpointIsFoundWhereAWSsToolsFindIt(t *testing.T) {
	const (
		local   = "http://127.0.0.1:1/"
		general = "[default]\nendpoint_url = " + local + "profile\n"
		service = general + "services = ours\n[services ours]\nbedrock_runtime =\n  endpoint_url = " + local + "service\n"
	)
	for name, c := range map[string]struct {
		given, profile string
		env            map[string]string
		want           string
	}{
		"none":                  {},
		"the profile's":         {profile: general, want: local + "profile"},
		"the profile's service": {profile: service, want: local + "service"},
		"the general variable":  {profile: service, env: map[string]string{"AWS_ENDPOINT_URL": local + "all"}, want: local + "all"},
		"Bedrock's variable":    {env: map[string]string{"AWS_ENDPOINT_URL": local + "all", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": local + "own"}, want: local + "own"},
		"the model's":           {given: local + "given", env: map[string]string{"AWS_ENDPOINT_URL": local + "all"}, want: local + "given"},
		"all are ignored":       {profile: service, env: map[string]string{"AWS_ENDPOINT_URL": local + "all", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"}},
	} {
		t.Run(name, func(t *testing.T) {
			useProfile(t, c.profile)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			if model := must(bedrock.FromEnvironment(t.Context(), door.Model{BaseURL: c.given})); model.BaseURL != c.want {
				t.Errorf("got %q, want %q", model.BaseURL, c.want)
			}
		})
	}
}

func TestKeysInTheEnvironmentSignWhatArrives(t *testing.T) {
	useProfile(t, "")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": madeUp.Value.AccessKeyID, "AWS_SECRET_ACCESS_KEY": madeUp.Value.SecretAccessKey, "AWS_SESSION_TOKEN": madeUp.Value.SessionToken,
		"AWS_REGION": "eu-west-3", "AWS_BEARER_TOKEN_BEDROCK": "", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": serve(t, verify) + "/a%20gate?b=2&a=x+y",
	} {
		t.Setenv(name, value)
	}
	model := must(bedrock.FromEnvironment(t.Context(), door.Model{Headers: http.Header{"X-Team": {"a  b", "c"}}}))
	if err := caller(t, model, 100_000)(); err != nil {
		t.Error(err)
	}
}

func TestExpiredKeysAreReplacedInTheSDKsCache(t *testing.T) {
	issued := 0
	cache := aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		issued++
		keys := madeUp.Value
		keys.SessionToken, keys.CanExpire, keys.Expires = fmt.Sprint("session-", issued), true, time.Now().Add(time.Hour)
		return keys, nil
	}))
	call := caller(t, door.Model{BaseURL: serve(t, verify), Credentials: bedrock.Credentials(cache), MaxAttempts: 1}, 0)
	if err := errors.Join(call(), call()); err != nil || issued != 2 {
		t.Errorf("got %v with %d sets of keys", err, issued)
	}
}

func TestErrorsHoldNoKeys(t *testing.T) {
	for want, provider := range map[string]aws.CredentialsProvider{
		"is expired":         credentials.NewStaticCredentialsProvider("AKIDMADEUP", "made-up-secret", "made-up-secret-too"),
		"credential_process": processcreds.NewProvider(`echo '{"SecretAccessKey":"made-up-secret",'`),
	} {
		err := caller(t, door.Model{BaseURL: serve(t, verify), Credentials: bedrock.Credentials(provider)}, 0)()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up-secret") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSigningCopiesNoHistory(t *testing.T) {
	const maxBytes = 32 << 10
	model := door.Model{BaseURL: serve(t, nil), Credentials: bedrock.Credentials(madeUp)}
	for _, size := range []int{100 << 10, 10 << 20} {
		call := caller(t, model, size)
		// The cheapest of many runs counts, since under the race detector pools drop items at random.
		least := uint64(size)
		for tries := 0; tries < 5 || tries < 100 && least > maxBytes; tries++ {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if err := call(); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		if t.Logf("%d bytes of history: a call allocates %d", size, least); least > maxBytes {
			t.Errorf("that is over the bound of %d", maxBytes)
		}
	}
}

// BenchmarkCall sets a signed call over loopback beside one with an API key.
func BenchmarkCall(b *testing.B) {
	address := serve(b, nil)
	for _, size := range []int{100 << 10, 1 << 20, 10 << 20} {
		run := func(name string, model door.Model) {
			b.Run(fmt.Sprint(size>>10, "KB/", name), func(b *testing.B) {
				call := caller(b, model, size)
				b.ReportAllocs()
				for b.Loop() {
					if err := call(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("signed", door.Model{BaseURL: address, Credentials: bedrock.Credentials(madeUp)})
		run("key", door.Model{BaseURL: address, Key: door.StaticKey("made-up")})
	}
}
