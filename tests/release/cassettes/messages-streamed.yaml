# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
replies:
  - thinking: I need the weather.
    tool_use: {name: get_weather, input: {city: Tromsø}, id: toolu_01Frozen}
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: anthropic-messages
      body:
        max_tokens: 2048
        model: claude-sonnet-5-5
        thinking: {type: adaptive}
        tools:
          - name: get_weather
            input_schema: {type: object, properties: {city: {type: string}}, required: [city]}
        messages: [{role: user, content: 'Is it cold in Tromsø?'}]
    recorded:
      headers: {request-id: req_011CMX4RuD4ZvGw4u4GYu7ox}
      seconds: [0.0, 0.01]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01O1iRcxHZfAYv49hcFjlQL9","type":"message","role":"assistant","content":[{"type":"thinking","thinking":"","signature":"ErXl6MawtxYf8HPT4rU0CNE6VrtVymE4cT8HOeIlieoFcWthF1AjEEU1hOD428QokDq5pWURqqslca5tBafzi8BJediPZ7yoGrVwmQhvVcxZKTH0xNoaUeOBBQdNBjvLULXWv8z2YzM2tAAi3CJnTr11KSO6IPjKoxfyqcpsOMer5AIoES6YJAuq"},{"type":"tool_use","id":"","name":"","input":{},"caller":{"type":"direct"}}],"stop_reason":"tool_use","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":41,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":17,"service_tier":"standard"}}'
      checksum: 5c263d58
      events: '[{"type":"message_start","message":{"$":[],"but":{"content":[],"stop_reason":null,"usage":{"input_tokens":41,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"$":["usage","cache_creation"]},"output_tokens":1,"service_tier":"standard"}}}},{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}},{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":{"$":["content",0,"thinking"],"cuts":[0,1,6,10,19]}}},{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":{"$":["content",0,"signature"]}}},{"type":"content_block_stop","index":0},{"type":"content_block_start","index":1,"content_block":{"$":["content",1],"but":{"input":{}}}},{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":{"$":["content",1,"input"],"cuts":[0,0,6,12,18]}}},{"type":"content_block_stop","index":1},{"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":41,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":17}},{"type":"message_stop"}]'

  - text: Yes, it is 3°C in Tromsø.
    usage: {input_tokens: 73, output_tokens: 11, cache_read_input_tokens: 5}
    request:
      call: 2
      continues: 1
      body:
        messages:
          - role: user
            content: [{type: tool_result, tool_use_id: toolu_01Frozen, content: 3°C}]
    recorded:
      headers: {request-id: req_011C876YIc3hiox2pdLVmiEO}
      seconds: [0.0, 0.0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01yM5lGPgbFvWCZnfGFxbZiV","type":"message","role":"assistant","content":[{"type":"text","text":""}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":73,"cache_creation_input_tokens":0,"cache_read_input_tokens":5,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":11,"service_tier":"standard"}}'
      checksum: 584b0027
      events: '[{"type":"message_start","message":{"$":[],"but":{"content":[],"stop_reason":null,"usage":{"input_tokens":73,"cache_creation_input_tokens":0,"cache_read_input_tokens":5,"cache_creation":{"$":["usage","cache_creation"]},"output_tokens":1,"service_tier":"standard"}}}},{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}},{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":{"$":["content",0,"text"],"cuts":[0,4,7,10,14,17,25]}}},{"type":"content_block_stop","index":0},{"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":73,"cache_creation_input_tokens":0,"cache_read_input_tokens":5,"output_tokens":11}},{"type":"message_stop"}]'
