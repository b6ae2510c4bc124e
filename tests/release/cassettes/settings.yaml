# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
ignore: [{regex: '\d{4}-\d\d-\d\d'}, {path: metadata.user_id}]
redact: [ACCT-\d+]
replies:
  - text: |-
      Roses are red,  
        violets are blue. 

      The end.	
      For [redacted].  
    usage: {input_tokens: 19, output_tokens: 16}
    request:
      call: 1
      api: anthropic-messages
      body:
        max_tokens: 99
        model: claude-sonnet-5-5
        metadata: {user_id: ada}
        system: |
          Today is 2026-01-05.  
          Be brief. 
        messages: [{role: user, content: 'Write a poem for [redacted].'}]
    recorded:
      headers: {request-id: req_011CMX4RuD4ZvGw4u4GYu7ox}
      seconds: [0.0, 0.0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01JeXIK082jha8gJZ5XFw8R5","type":"message","role":"assistant","content":[{"type":"text","text":""}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":19,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":16,"service_tier":"standard"}}'
