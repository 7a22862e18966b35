package door

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/quire/quire/door/internal/regions"
)

// bedrockVersion is Bedrock's name for [anthropicVersion].
const bedrockVersion = "bedrock-2023-05-31"

func bedrockCloud() *cloud {
	return &cloud{
		maker: bedrockMaker, adjust: adjustForBedrock, locate: locateBedrock, route: routeBedrock,
		regional: func(m *Model) bool { return !strings.HasPrefix(bedrockID(m.Name), "global.") },
		domain:   "amazonaws.com",
		signIn:   "configure AWS credentials, such as AWS_PROFILE or AWS_ACCESS_KEY_ID",
	}
}

// bedrockID returns the id with which an ARN ends. Any other name is an id already.
func bedrockID(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// bedrockModel takes an id apart: [geography.]vendor.model[-v1][:0].
var bedrockModel = regexp.MustCompile(`^(?:[a-z-]+\.)?([a-z0-9]+)\.([a-z].*?)(?:-v\d+)?(?::\w+)*$`)

func bedrockMaker(name string) (Provider, string) {
	switch match := bedrockModel.FindStringSubmatch(bedrockID(name)); {
	case match == nil:
		return Anthropic, name // the ARN of an application's profile or of provisioned throughput names no vendor
	case match[1] == "anthropic":
		return Anthropic, match[2]
	default:
		return OpenAI, match[2]
	}
}

func adjustForBedrock(d *dialect) {
	const filesInRequest = 12_000_000 // a request holds 20 MB, and base64 adds a third
	d.providerTools, d.loading = providerTools{}, nil
	d.media.total = min(d.media.total, filesInRequest)
	d.media.imageSize = min(d.media.imageSize, filesInRequest)
	d.media.pdfSize = min(d.media.pdfSize, filesInRequest)
}

func locateBedrock(m *Model) error {
	m.Region = cmp.Or(m.Region, regions.Bedrock(m.BaseURL, m.Name))
	if m.Region == "" && m.BaseURL != "" && !m.usesCredentials() {
		return nil // only an address and a signature need one
	}
	if m.Region == "" {
		return errors.New("no AWS region: give one such as us-east-1 (--region, or AWS_REGION)")
	}
	if m.BaseURL == "" || strings.TrimRight(m.BaseURL, "/") == bedrockAddress(regions.Bedrock(m.BaseURL, "")) {
		m.BaseURL = bedrockAddress(m.Region)
	}
	return checkRegion(m.Region, "us-east-1")
}

func bedrockAddress(region string) string {
	return "https://bedrock-runtime." + region + ".amazonaws.com"
}

func routeBedrock(r *route, m *Model, d *dialect) {
	r.keyHeader, r.keyPrefix = "Authorization", bearer
	if d.host != Anthropic {
		r.path = "/openai/v1" + r.path
		return
	}
	r.path = "/model/" + url.PathEscape(m.Name) + "/invoke-with-response-stream"
	if r.header.Get("Accept") == eventStream {
		r.header.Set("Accept", "application/json") // as the SDKs have it: the stream is AWS's own whatever is asked for
	}
	r.moveVersionToBody(bedrockVersion)
	r.fields.remove("stream")

	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	if betas := strings.FieldsFunc(strings.Join(r.header.Values("Anthropic-Beta"), ","), isSeparator); len(betas) > 0 {
		r.fields["anthropic_beta"], _ = json.Marshal(betas) // strings always encode
		r.header.Del("Anthropic-Beta")
	}
}
