# The names in the SDKs' types that are known; the list is model-reviewed. See test_drift.py.
# Known does not mean modelled: most of these pass through a script or a recording untouched.
messages-blocks: >
  advisor_tool_result bash_code_execution_tool_result code_execution_tool_result compaction container_upload document
  fallback image mcp_tool_listing mcp_tool_result mcp_tool_use redacted_thinking search_result server_tool_use text
  text_editor_code_execution_tool_result thinking tool_addition tool_removal tool_result tool_search_tool_result
  tool_use web_fetch_tool_result web_search_tool_result
messages-events: >
  content_block_delta content_block_start content_block_stop message_delta message_start message_stop
messages-deltas: >
  citations_delta compaction_delta input_json_delta signature_delta text_delta thinking_delta
chat-roles: >
  assistant developer function system tool user
chat-parts: >
  file image_url input_audio text
chat-tool-calls: >
  custom function
chat-finish-reasons: >
  content_filter function_call length stop tool_calls
responses-items: >
  additional_tools apply_patch_call apply_patch_call_output clock_call clock_call_output code_interpreter_call
  compaction compaction_trigger computer_call computer_call_output configuration_update current_time_reminder
  custom_tool_call custom_tool_call_output file_search_call function_call function_call_output image_generation_call
  item_reference local_shell_call local_shell_call_output mcp_approval_request mcp_approval_response mcp_call
  mcp_list_tools message program program_output reasoning reasoning_deadline shell_call shell_call_output
  tool_search_call tool_search_output video_metadata_call video_metadata_call_output video_read_call
  video_read_call_output web_search_call
responses-parts: >
  input_file input_image input_text output_text refusal
responses-events: >
  error response.audio.delta response.audio.done response.audio.transcript.delta response.audio.transcript.done
  response.code_interpreter_call.completed response.code_interpreter_call.in_progress
  response.code_interpreter_call.interpreting response.code_interpreter_call_code.delta
  response.code_interpreter_call_code.done response.compaction.compacting response.completed response.content_part.added
  response.content_part.done response.created response.custom_tool_call_input.delta response.custom_tool_call_input.done
  response.failed response.file_search_call.completed response.file_search_call.in_progress
  response.file_search_call.searching response.function_call_arguments.delta response.function_call_arguments.done
  response.image_generation_call.completed response.image_generation_call.generating
  response.image_generation_call.in_progress response.image_generation_call.partial_image response.in_progress
  response.incomplete response.mcp_call.completed response.mcp_call.failed response.mcp_call.in_progress
  response.mcp_call_arguments.delta response.mcp_call_arguments.done response.mcp_list_tools.completed
  response.mcp_list_tools.failed response.mcp_list_tools.in_progress response.output_item.added
  response.output_item.done response.output_text.annotation.added response.output_text.delta response.output_text.done
  response.queued response.reasoning_summary_part.added response.reasoning_summary_part.done
  response.reasoning_summary_text.delta response.reasoning_summary_text.done response.reasoning_text.delta
  response.reasoning_text.done response.refusal.delta response.refusal.done response.shell_call_command.added
  response.shell_call_command.delta response.shell_call_command.done response.shell_call_output_content.delta
  response.shell_call_output_content.done response.web_search_call.completed response.web_search_call.in_progress
  response.web_search_call.searching
responses-incomplete-reasons: >
  content_filter max_messages max_output_tokens reasoning_deadline_exceeded steered
