import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const models = { messages: anthropic("claude-sonnet-5-5"), responses: openai("gpt-5.5"), chat: openai.chat("gpt-5.5") };
const get_weather = tool({
  description: "Give the temperature in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => ({ Oslo: "3°C", Lima: "19°C" })[city],
});
const ask = process.argv.includes("--stream") ? streamText : generateText;
const result = await ask({
  model: models[process.argv[2]],
  tools: { get_weather },
  stopWhen: stepCountIs(5),
  prompt: "Which is colder, Oslo or Lima?",
});
console.log(await result.text);
