# Recorded from a scripted looptape server, and not from a model.
looptape: 1
replies:
  - text: Looking.
    tool_use:
      - name: get_order_status
        input: {order_id: '481516'}
        id: call_AVyO0TeIFnR9Y7mctLRiETbW
      - name: get_order_status
        input: {order_id: '2342'}
        id: call_7PwFxyesRHeXwQw89y7qweXW
    request:
      call: 1
      api: openai-chat
      body:
        model: gpt-test
        tools:
          - type: function
            function:
              name: get_order_status
              parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
        messages: [{role: user, content: 'Where is order 481516?'}]
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      body: '{"id":"chatcmpl-5npnvdmDegIsbk3VZeZ5PGobXLw8U","object":"chat.completion","created":1798236861,"model":"gpt-test","service_tier":"default","system_fingerprint":"fp_0f3a9c51d7","choices":[{"index":0,"message":{"role":"assistant","content":"","refusal":null,"tool_calls":[{"id":"","type":"function","function":{"name":"","arguments":""}},{"id":"","type":"function","function":{"name":"","arguments":""}}]},"logprobs":null,"finish_reason":"tool_calls"}]}'
      checksum: b201902b
      events: '[{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"role":"assistant","content":{"$":["choices",0,"message","content"],"cuts":[0,0]},"refusal":null},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":{"$":["choices",0,"message","content"],"cuts":[0,8]}},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"tool_calls":[{"$":["choices",0,"message","tool_calls",0],"but":{"index":0,"function":{"name":"get_order_status","arguments":{"$":["choices",0,"message","tool_calls",0,"function","arguments"],"cuts":[0,0]}}}}]},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":{"$":["choices",0,"message","tool_calls",0,"function","arguments"],"cuts":[0,7,14,21]}}}]},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"tool_calls":[{"$":["choices",0,"message","tool_calls",1],"but":{"index":1,"function":{"name":"get_order_status","arguments":{"$":["choices",0,"message","tool_calls",1,"function","arguments"],"cuts":[0,0]}}}}]},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"tool_calls":[{"index":1,"function":{"arguments":{"$":["choices",0,"message","tool_calls",1,"function","arguments"],"cuts":[0,6,12,18,19]}}}]},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"logprobs":null,"finish_reason":"tool_calls","delta":{}}]}},"data: [DONE]"]'

  - text: |
      Dear customer,  
      	your order has shipped. 🎉
    request:
      call: 2
      continues: 1
      body:
        messages:
          - {role: tool, tool_call_id: call_AVyO0TeIFnR9Y7mctLRiETbW, content: shipped}
          - {role: tool, tool_call_id: call_7PwFxyesRHeXwQw89y7qweXW, content: shipped}
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"chatcmpl-ALPx6HExbbpgArYzMRjwleYwxjuZZ","object":"chat.completion","created":1798236861,"model":"gpt-test","service_tier":"default","system_fingerprint":"fp_0f3a9c51d7","choices":[{"index":0,"message":{"role":"assistant","content":"","refusal":null},"logprobs":null,"finish_reason":"stop"}]}'
      checksum: 6ba35bf3
      events: '[{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"role":"assistant","content":{"$":["choices",0,"message","content"],"cuts":[0,0]},"refusal":null},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":{"$":["choices",0,"message","content"],"cuts":[0,4,14,22,28,32,41,43,44]}},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[{"index":0,"logprobs":null,"finish_reason":"stop","delta":{}}]}},"data: [DONE]"]'
