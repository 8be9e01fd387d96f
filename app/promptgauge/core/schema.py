"""The columns of the table `usage`, as data. What is not known is NULL, never 0."""

from typing import Any, NamedTuple

VERSION = 3
LABELS_TYPE = "MAP(VARCHAR, VARCHAR)"  # in a row, a dict of strings

Row = dict[str, Any]  # column name → value; a column that is left out is NULL


class Column(NamedTuple):
    name: str
    type: str  # DuckDB's
    meaning: str


COLUMN_GROUPS: dict[str, tuple[Column, ...]] = {
    "Identity": (
        Column("id", "VARCHAR", "The given id, else the response's, else derived from the record"),
        Column("row_key", "VARCHAR", "What tells the row from all others; records with one key are one row"),
        Column("import_id", "INTEGER", "The import that added the row; NULL if recorded on this machine"),
        Column("time", "TIMESTAMP", "When the request was made, in UTC"),
        Column("stored_at", "TIMESTAMP", "When the row was stored, in UTC; a row with no time is priced at this date"),
        Column("provider", "VARCHAR", "Who served the request: as logged, else as the model's name shows"),
        Column("model", "VARCHAR", "The model's name as logged"),
        Column("requested_model", "VARCHAR", "The name that the request gave, where it differs; it may set the price"),
        Column("model_id", "VARCHAR", "The catalog's spelling of the model; NULL if the catalog lacks it"),
        Column("requests", "BIGINT", "1, or in a table of totals the requests summed in the row (NULL if not given)"),
    ),
    "Labels": (
        Column("feature", "VARCHAR", "The part of the product that made the request"),
        Column("customer", "VARCHAR", "Whom the request was made for"),
        Column("document", "VARCHAR", "The document that the request was about"),
        Column("language", "VARCHAR", "The language of most of the prompt"),
        Column("content_type", "VARCHAR", "The kind of most of the prompt, such as prose or code"),
        Column("run", "VARCHAR", "The agent run or conversation that the request belongs to"),
        Column("labels", LABELS_TYPE, "Free labels by name, such as `labels['release']`"),
    ),
    "Our count, uncalibrated": (
        Column("system_tokens", "BIGINT", "System and developer instructions"),
        Column("tools_tokens", "BIGINT", "Tool definitions, the tool preamble and response schemas"),
        Column("overhead_tokens", "BIGINT", "Role markers, separators and other formatting"),
        Column("history_tokens", "BIGINT", "The conversation, with the current question"),
        Column("passages_tokens", "BIGINT", "Documents, search results, attachments and retrieved text"),
        Column("tool_result_tokens", "BIGINT", "The part of history and passages that tools returned"),
        Column("message_count", "INTEGER", "Messages in the request, a separate system prompt included"),
        Column("tool_count", "INTEGER", "Tools that the request defines"),
        Column("passage_count", "INTEGER", "Passages in the request as sent"),
        Column("method", "VARCHAR", "How sure the count is: exact, modelled or estimated"),
        Column("open_range", "BOOLEAN", "The provider adds content that the request doesn't show"),
        Column("tokenizer_version", "VARCHAR", "The vocabulary that counted, and its version"),
    ),
    "What was believed": (
        Column("estimated_tokens", "BIGINT", "Our total for the input, with the calibration then in use"),
        Column("app_estimate", "BIGINT", "The application's own estimate of the input"),
        Column("counted_output_tokens", "BIGINT", "Our count of a stream's output, where the provider reported none"),
    ),
    "Budget": (
        Column("context_limit", "BIGINT", "The window: input plus output"),
        Column("input_room", "BIGINT", "The room for input, after the output reserve and any input cap"),
        Column("max_output", "BIGINT", "The output reserve"),
        Column("dropped_passages", "INTEGER", "Passages dropped to make the request fit; NULL if it was not fitted"),
        Column(
            "passage_coverage",
            "DOUBLE",
            "The share of passage tokens that was sent, 0 to 1; NULL if not fitted",
        ),
        Column("cut_tokens", "BIGINT", "Tokens that a fit cut, history included; NULL if it was not fitted"),
        Column("status", "VARCHAR", "ok or error"),
        Column("error_kind", "VARCHAR", "context, context_with_output, output_cap, rate or other"),
        Column("rejected_tokens", "BIGINT", "The input tokens that a rejection states; they are not billed"),
        Column("stop_reason", "VARCHAR", "Why the answer ended, in the provider's word"),
    ),
    "The provider's usage": (
        Column("input_tokens", "BIGINT", "All input, cache reads and writes included"),
        Column("cache_read_tokens", "BIGINT", "Input read from the cache"),
        Column("cache_write_tokens", "BIGINT", "Input written to the cache, for any lifetime"),
        Column("cache_write_1h_tokens", "BIGINT", "Input written to the one-hour cache"),
        Column("output_tokens", "BIGINT", "All output, reasoning included"),
        Column("reasoning_tokens", "BIGINT", "Output spent on reasoning"),
        Column("web_searches", "INTEGER", "Searches that the provider ran and bills for"),
        Column("unreported", "BOOLEAN", "Some or all of the usage is missing, so the cost is partial or unknown"),
        Column("streamed", "BOOLEAN", "The answer was streamed"),
        Column("batch", "BOOLEAN", "Sent through a batch API"),
        Column("service_tier", "VARCHAR", "The tier that served it, such as flex, priority or fast"),
        Column("region", "VARCHAR", "Where it was served, if the response or the client says"),
    ),
    "Rarer usage, NULL where there was none": (
        Column("cache_write_12h_tokens", "BIGINT", "Input written to the 12-hour cache"),
        Column("input_audio_tokens", "BIGINT", "Input that is audio, cached or not"),
        Column("input_image_tokens", "BIGINT", "Input that is images or pages, cached or not"),
        Column("input_video_tokens", "BIGINT", "Input that is video, cached or not"),
        Column("cache_audio_read_tokens", "BIGINT", "Audio read from the cache"),
        Column("cache_image_read_tokens", "BIGINT", "Images or pages read from the cache"),
        Column("cache_video_read_tokens", "BIGINT", "Video read from the cache"),
        Column("output_audio_tokens", "BIGINT", "Output that is audio"),
        Column("output_image_tokens", "BIGINT", "Output that is images"),
        Column("output_video_tokens", "BIGINT", "Output that is video"),
        Column("output_citation_tokens", "BIGINT", "Output that Perplexity bills as citations"),
        Column("input_audio_seconds", "BIGINT", "Audio that is billed by its length"),
        Column("storage_searches", "BIGINT", "Searches of stored files"),
        Column("social_searches", "BIGINT", "Searches of X"),
        Column("code_executions", "BIGINT", "Runs of code that the provider made"),
        Column("iterations", "VARCHAR", "As JSON, the passes besides the answer; the usage columns include them"),
        Column("unread_usage", "VARCHAR", "The names of usage fields that are not zero, and not understood"),
    ),
    "Cost, in US dollars": (
        Column("cost_usd", "DOUBLE", "The provider's usage at the prices of its date; NULL if no price is known"),
        Column("uncached_cost_usd", "DOUBLE", "The same usage without any caching"),
        Column("estimated_cost_usd", "DOUBLE", "The same with the input scaled to estimated_tokens"),
        Column("app_estimate_cost_usd", "DOUBLE", "The same with the input scaled to app_estimate"),
        Column("batch_assumed", "BOOLEAN", "No batch rate is listed, so the documented 50% was applied"),
        Column("price_source", "VARCHAR", "Whose prices were used"),
        Column("logged_cost_usd", "DOUBLE", "The cost that the imported log or the gateway stated itself"),
        Column("cost_note", "VARCHAR", "Why cost_usd may be incomplete or assumed; NULL if it is neither"),
    ),
}
COLUMNS: tuple[Column, ...] = tuple(column for group in COLUMN_GROUPS.values() for column in group)
TYPES: dict[str, str] = {column.name: column.type for column in COLUMNS}
