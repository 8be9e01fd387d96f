"""One whole and one streamed call with each provider's SDK, which find their addresses in the environment."""

import anthropic
import openai
from google import genai

claude = {"model": "claude-sonnet-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Grüß dich."}]}
print(anthropic.Anthropic().messages.create(**claude).content[0].text)
with anthropic.Anthropic().messages.stream(**claude) as stream:
    print(stream.get_final_text())

gpt = {"model": "gpt-5.4", "input": "Grüß dich."}
print(openai.OpenAI().responses.create(**gpt).output_text)
for event in openai.OpenAI().responses.create(**gpt, stream=True):
    if event.type == "response.output_item.done":
        print(event.item.content[0].text)

gemini, client = {"model": "gemini-2.5-flash", "contents": "Grüß dich."}, genai.Client()
print(client.models.generate_content(**gemini).text)
for chunk in client.models.generate_content_stream(**gemini):
    print(chunk.text)
