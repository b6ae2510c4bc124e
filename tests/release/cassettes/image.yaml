# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
replies:
  - text: A gradient.
    usage: {input_tokens: 1510, output_tokens: 3}
    request:
      call: 1
      api: anthropic-messages
      body:
        max_tokens: 99
        model: claude-sonnet-5-5
        messages:
          - role: user
            content:
              - type: image
                source:
                  type: base64
                  media_type: image/png
                  data: <looptape-file 44767288cbd622fb393e5761a873ef00>
              - {type: text, text: 'What is this?'}
    recorded:
      headers: {request-id: req_011CMX4RuD4ZvGw4u4GYu7ox}
      seconds: [0.01, 0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01LOnYRh3TrX3Yx8YL2eyARa","type":"message","role":"assistant","content":[{"type":"text","text":""}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":1510,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":3,"service_tier":"standard"}}'
