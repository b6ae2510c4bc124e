import OpenAI from "openai";

const tool = {
  name: "get_weather",
  parameters: { type: "object", properties: { city: { type: "string" } } },
  parse: JSON.parse,
  function: ({ city }) => ({ Oslo: "3°C", Lima: "19°C" })[city],
};
const runner = new OpenAI().chat.completions.runTools({
  model: "gpt-5.5",
  tools: [{ type: "function", function: tool }],
  messages: [{ role: "user", content: "Which is colder, Oslo or Lima?" }],
  stream: process.argv.includes("--stream"),
});
console.log(await runner.finalContent());
