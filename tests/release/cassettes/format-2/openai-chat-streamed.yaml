looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:29+00:00/2026-12-30T08:02:30+00:00']
  fields: [metadata, prompt_cache_key, safety_identifier, user]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: f201beb3-0aa6-4531-a053-644e8dcb9bc7, token: '[redacted]'}
      id: call_xM3E2ISSuMeJpX9zNWnDpP3f
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: openai-chat
      body:
        model: gpt-5.5
        max_completion_tokens: 1024
        tools:
          - type: function
            function:
              name: close_ticket
              description: Close a ticket.
              parameters:
                title: close_ticket
                type: object
                properties: {ticket: {type: string}, token: {type: string}}
                required: [ticket, token]
                additionalProperties: false
        messages:
          - role: user
            content: Close ticket f201beb3-0aa6-4531-a053-644e8dcb9bc7 with the token [redacted] please.
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.01, 0.0]
      body: '{"id":"chatcmpl-BZKW9puMOmmO7p7OtZWg1UwZXanFT","object":"chat.completion","created":1798617749,"model":"gpt-5.5","service_tier":"default","system_fingerprint":"fp_0f3a9c51d7","usage":{"prompt_tokens":41,"completion_tokens":17,"total_tokens":58,"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}},"choices":[{"index":0,"message":{"role":"assistant","content":null,"refusal":null,"tool_calls":[{"id":"","type":"function","function":{"name":"","arguments":""}}]},"logprobs":null,"finish_reason":"tool_calls"}]}'
      checksum: cc754ee6
      events: '[{"$":[],"but":{"object":"chat.completion.chunk","usage":null,"choices":[{"index":0,"delta":{"role":"assistant","content":null,"refusal":null},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","usage":null,"choices":[{"index":0,"delta":{"tool_calls":[{"$":["choices",0,"message","tool_calls",0],"but":{"index":0,"function":{"name":"close_ticket","arguments":{"$":["choices",0,"message","tool_calls",0,"function","arguments"],"cuts":[0,0]}}}}]},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","usage":null,"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":{"$":["choices",0,"message","tool_calls",0,"function","arguments"],"cuts":[0,8,16,24,32,40,48,56,68,68,68,68,68,70]}}}]},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","usage":null,"choices":[{"index":0,"logprobs":null,"finish_reason":"tool_calls","delta":{}}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[]}},"data: [DONE]"]'

  - text: Ticket f201beb3-0aa6-4531-a053-644e8dcb9bc7 is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        messages:
          - role: tool
            tool_call_id: call_xM3E2ISSuMeJpX9zNWnDpP3f
            content: closed in Tromsø
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"chatcmpl-lPjD38ZxIIPdC8mKUp6X9SF5rTuGS","object":"chat.completion","created":1798617749,"model":"gpt-5.5","service_tier":"default","system_fingerprint":"fp_0f3a9c51d7","usage":{"prompt_tokens":73,"completion_tokens":11,"total_tokens":84,"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}},"choices":[{"index":0,"message":{"role":"assistant","content":"","refusal":null},"logprobs":null,"finish_reason":"stop"}]}'
      checksum: f1d4e37e
      events: '[{"$":[],"but":{"object":"chat.completion.chunk","usage":null,"choices":[{"index":0,"delta":{"role":"assistant","content":{"$":["choices",0,"message","content"],"cuts":[0,0]},"refusal":null},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","usage":null,"choices":[{"index":0,"delta":{"content":{"$":["choices",0,"message","content"],"cuts":[0,6,23,39,43,46,54]}},"logprobs":null,"finish_reason":null}]}},{"$":[],"but":{"object":"chat.completion.chunk","usage":null,"choices":[{"index":0,"logprobs":null,"finish_reason":"stop","delta":{}}]}},{"$":[],"but":{"object":"chat.completion.chunk","choices":[]}},"data: [DONE]"]'
