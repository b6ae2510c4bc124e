looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:28+00:00/2026-12-30T08:02:30+00:00']
  fields: [metadata, prompt_cache_key, safety_identifier, user]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: 5981fd6d-df4d-4d43-b1e8-3c1c2501036f, token: '[redacted]'}
      id: call_7z0EO7chVILYg2VxhEbfCfjJ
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
            content: Close ticket 5981fd6d-df4d-4d43-b1e8-3c1c2501036f with the token [redacted] please.
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.01, 0]
      body: '{"id":"chatcmpl-uZF2EZLG9y0IfOvIInwoTDqdmyxWZ","object":"chat.completion","created":1798617749,"model":"gpt-5.5","choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"","type":"function","function":{"name":"","arguments":""}}],"refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":17,"total_tokens":58,"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}},"service_tier":"default","system_fingerprint":"fp_0f3a9c51d7"}'

  - text: Ticket 5981fd6d-df4d-4d43-b1e8-3c1c2501036f is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        messages:
          - role: tool
            tool_call_id: call_7z0EO7chVILYg2VxhEbfCfjJ
            content: closed in Tromsø
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"chatcmpl-nXcVshW3AzESE8F2jfFnrUkW83v67","object":"chat.completion","created":1798617749,"model":"gpt-5.5","choices":[{"index":0,"message":{"role":"assistant","content":"","refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"stop"}],"usage":{"prompt_tokens":73,"completion_tokens":11,"total_tokens":84,"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}},"service_tier":"default","system_fingerprint":"fp_0f3a9c51d7"}'
