// One whole and one streamed call with each provider's SDK, which find their addresses in the environment.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

const claude = { model: "claude-sonnet-5", max_tokens: 100, messages: [{ role: "user", content: "Grüß dich." }] };
console.log((await new Anthropic().messages.create(claude)).content[0].text);
console.log(await new Anthropic().messages.stream(claude).finalText());

const gpt = { model: "gpt-5.4", input: "Grüß dich." };
console.log((await new OpenAI().responses.create(gpt)).output_text);
for await (const event of await new OpenAI().responses.create({ ...gpt, stream: true })) {
  if (event.type === "response.output_item.done") console.log(event.item.content[0].text);
}

const gemini = { model: "gemini-2.5-flash", contents: "Grüß dich." };
console.log((await new GoogleGenAI({}).models.generateContent(gemini)).text);
for await (const chunk of await new GoogleGenAI({}).models.generateContentStream(gemini)) console.log(chunk.text);
