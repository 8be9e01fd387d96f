// Makes one call with the AI SDK: emit.mjs URL API
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createGroq } from "@ai-sdk/groq";
import { createOpenAI } from "@ai-sdk/openai";
import { OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { embed, generateText, registerTelemetry } from "ai";

const [baseURL, api] = process.argv.slice(2);
const settings = { baseURL, apiKey: "test" };
const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
provider.register();
registerTelemetry(new OpenTelemetry());

const ask = (model) => generateText({ model, prompt: "Where is order 81?" });
await {
  claude: () => ask(createAnthropic(settings)("claude-sonnet-4-5")),
  gemini: () => ask(createGoogleGenerativeAI(settings)("gemini-2.5-flash")),
  groq: () => ask(createGroq(settings)("openai/gpt-oss-120b")),
  embedding: () => embed({ model: createOpenAI(settings).embedding("text-embedding-3-small"), value: "order 81" }),
}[api]();
await provider.shutdown();
