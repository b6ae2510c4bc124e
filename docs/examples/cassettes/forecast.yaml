replies:
  - tool_use: {name: Forecast, input: {city: Oslo, celsius: 300}}
  - tool_use: {name: Forecast, input: {city: Oslo, celsius: 3}}
    expect: {tool_result: less than 60}
