# A script: the first tool call fails, and the model recovers with a better input.
replies:
  - tool_use: {name: get_weather, input: {city: Pariss}}
  - expect: {tool_result: Pariss}
    text: That name has a typo. Let me try again.
    tool_use: {name: get_weather, input: {city: Paris}}
  - text: It is 18°C and cloudy in Paris.
