import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

const tool = betaTool({
  name: "get_weather",
  description: "Give the temperature in a city.",
  inputSchema: { type: "object", properties: { city: { type: "string" } } },
  run: ({ city }) => ({ Oslo: "3°C", Lima: "19°C" })[city],
});
const reply = await new Anthropic().beta.messages.toolRunner({
  model: "claude-sonnet-5-5",
  max_tokens: 1024,
  tools: [tool],
  messages: [{ role: "user", content: "Which is colder, Oslo or Lima?" }],
  stream: process.argv.includes("--stream"),
});
console.log(reply.content[0].text);
