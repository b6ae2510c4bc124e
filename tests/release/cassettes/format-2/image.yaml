looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:31+00:00/2026-12-30T08:02:32+00:00']
  fields: [metadata.user_id]
replies:
  - text: A test pattern.
    usage: {input_tokens: 1612, output_tokens: 5}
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
      seconds: [0.0, 0.0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01mmagIMJeU6To7h7StxN5oQ","type":"message","role":"assistant","content":[{"type":"text","text":""}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":1612,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":5,"service_tier":"standard"}}'
