# A script for a demo. Each turn of each visitor plays it from the top.
play: per-turn
replies:
  - when: {user: {regex: "(?i)order|parcel"}}
    tool_use: {name: get_order_status, input: {order_id: "481516"}}
  - when: {user: {regex: "(?i)order|parcel"}}
    text: Your order 481516 has shipped.
  - when: {user: {regex: "(?i)weather|rain"}}
    tool_use: {name: get_weather, input: {city: Paris}}
  - when: {user: {regex: "(?i)weather|rain"}}
    text: It is 18°C and cloudy in Paris.
  - text: I am a script, and no model. Ask me about your order, or about the weather.
