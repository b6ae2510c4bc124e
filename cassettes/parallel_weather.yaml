# Scripted. The model makes two calls in one turn, and both need their result in the next request.
replies:
  - text: I'll check both cities.
    tool_use:
      - {name: get_weather, input: {city: Paris}}
      - {name: get_weather, input: {city: Tokyo}}
  - text: It is 18°C and cloudy in Paris, and 24°C and sunny in Tokyo.
