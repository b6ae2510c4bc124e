replies:
  - thinking: Two cities, so two calls.
    text: Let me look.
    tool_use:
      - {name: get_weather, input: {city: Oslo}}
      - {name: get_weather, input: {city: Lima}}
  - text: Oslo is colder.
