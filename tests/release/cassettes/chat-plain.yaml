# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
replies:
  - tool_use: {name: get_weather, input: {city: Tromsø}, id: call_frozen}
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: openai-chat
      body:
        model: gpt-5.5
        tools:
          - type: function
            function:
              name: get_weather
              parameters: {type: object, properties: {city: {type: string}}, required: [city]}
        messages: [{role: user, content: 'Is it cold in Tromsø?'}]
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      body: '{"id":"chatcmpl-3xaZie1XgU16XUVjl8PC5yIC1eiXy","object":"chat.completion","created":1798282451,"model":"gpt-5.5","choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"","type":"function","function":{"name":"","arguments":""}}],"refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":17,"total_tokens":58,"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}},"service_tier":"default","system_fingerprint":"fp_0f3a9c51d7"}'

  - text: Yes, it is 3°C in Tromsø.
    usage: {input_tokens: 73, output_tokens: 11, cache_read_input_tokens: 5}
    request:
      call: 2
      continues: 1
      body: {messages: [{role: tool, tool_call_id: call_frozen, content: 3°C}]}
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"chatcmpl-yM5lGPgbFvWCZnfGFxbZiV5bmzeqb","object":"chat.completion","created":1798282451,"model":"gpt-5.5","choices":[{"index":0,"message":{"role":"assistant","content":"","refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"stop"}],"usage":{"prompt_tokens":78,"completion_tokens":11,"total_tokens":89,"prompt_tokens_details":{"cached_tokens":5,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}},"service_tier":"default","system_fingerprint":"fp_0f3a9c51d7"}'
