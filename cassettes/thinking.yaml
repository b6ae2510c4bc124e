# A script: the model thinks before each reply. Its signed thinking has to come back unchanged.
replies:
  - thinking: Whether to pack an umbrella depends on the weather there, so I should look it up.
    tool_use: {name: get_weather, input: {city: Tokyo}}
  - thinking: Sunny and warm, so rain is unlikely.
    text: Leave the umbrella at home. Tokyo is sunny, at 24°C.
