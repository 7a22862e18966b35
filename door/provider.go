package door

// Provider names a model API: a wire format, together with one vendor's rules for it.
type Provider string

// The providers. Those from DeepSeek to VLLM are dialects of OpenAI's Chat Completions.
// With a base URL of your own, OpenAI stands for any other host that speaks that format.
const (
	Anthropic       Provider = "anthropic"
	OpenAI          Provider = "openai"
	OpenAIResponses Provider = "openai-responses"
	Gemini          Provider = "gemini"
	DeepSeek        Provider = "deepseek"
	Kimi            Provider = "kimi"
	Mistral         Provider = "mistral"
	Groq            Provider = "groq"
	XAI             Provider = "xai"
	OpenRouter      Provider = "openrouter"
	Ollama          Provider = "ollama"
	LlamaCpp        Provider = "llamacpp"
	VLLM            Provider = "vllm"
)

// The clouds, where a model's name decides the format. The packages of the same names find their credentials.
const (
	Bedrock Provider = "bedrock"
	Vertex  Provider = "vertex"
	// Azure calls OpenAI's models by Chat Completions, and AzureResponses by Responses.
	Azure          Provider = "azure"
	AzureResponses Provider = "azure-responses"
)

// Providers lists every provider.
func Providers() []Provider {
	return []Provider{
		Anthropic, OpenAI, OpenAIResponses, Gemini, Bedrock, Vertex, Azure, AzureResponses,
		DeepSeek, Kimi, Mistral, Groq, XAI, OpenRouter, Ollama, LlamaCpp, VLLM,
	}
}

// KeyVariable names the environment variable in which the vendor's own tools
// look for a key. This package does not read it.
func (p Provider) KeyVariable() string { return p.dialect().keyVariable }
