# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
replies:
  - request:
      api: anthropic-messages
      body:
        max_tokens: 99
        model: claude-sonnet-5-5
        messages: [{role: user, content: 'Is it cold in Tromsø?'}]
    recorded:
      status: 400
      headers: {request-id: req_011CMX4RuD4ZvGw4u4GYu7ox}
      seconds: [0.0, 0.0]
      body: '{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long"},"request_id":"req_011CMX4RuD4ZvGw4u4GYu7ox"}'

  - request:
      api: openai-chat
      body: {model: gpt-0, messages: [{role: user, content: 'Is it cold in Tromsø?'}]}
    recorded:
      status: 404
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"error":{"message":"No such model.","type":"invalid_request_error","param":null,"code":"model_not_found"}}'
