replies:
  - tool_use: {name: transfer_to_forecaster}
    expect: {system: Route the question}
  - thinking: One city, so one call.
    tool_use: {name: get_weather, input: {city: Oslo}}
    expect: {system: Report the weather}
  - text: It is 3°C in Oslo.
