import contextlib
import json
import random
import shlex
import subprocess
import sys

import pytest
import yaml
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

import promptgauge as pg
from promptgauge.core.errors import UnreadableRequestError
from promptgauge.inputs import pasted, read_request

BODY = {
    "model": "gpt-4o",
    "stream": False,
    "messages": [{"role": "system", "content": "Sei höflich."}, {"role": "user", "content": 'It\'s "a, ]" //\nok?'}],
}
JSON, PRETTY = json.dumps(BODY), json.dumps(BODY, indent=2, ensure_ascii=False)
URL = "https://api.openai.com/v1/chat/completions"
ANSI = JSON.replace("\\", "\\\\").replace("'", "\\'")
MESSAGES = BODY["messages"]
CALL = f"client.chat.completions.create(model='gpt-4o', messages={MESSAGES!r})"
JS_MESSAGES = """[{role: 'system', content: `Sei h\\u00f6flich.`}, // rules
  {role: "user", content: 'It\\'s "a, ]" //\\n' + 'ok?'},]"""
OPTIONS = f"{{'method': 'post', 'post_parser': <function A.<locals>.parser at 0x7f>, 'json_data': {BODY!r}}}"
FOR_POWERSHELL = JSON.replace("'", "''")
FOR_WINDOWS = FOR_POWERSHELL.replace('\\"', '\\\\"').replace('"', '\\"')
PROSE = "The shop opens at nine, and the workshop an hour later.\n" * 20

FORMS = {
    "json": JSON,
    "message list": json.dumps(BODY["messages"]),
    "trailing commas": PRETTY.replace('"\n', '",\n').replace("}\n", "},\n"),
    "comments": PRETTY.replace("{\n", "{ // the body\n", 1),
    "fields without braces": PRETTY[1:-1],
    "string holding json": json.dumps(JSON),
    "printed bytes": repr(JSON.encode()),
    "fenced": f"```json\n{PRETTY}\n```",
    "fenced with a remark": f"This fails:\n```\n{PRETTY}\n```\nAny idea?",
    "printed dict": repr(BODY),
    "assigned dict": f"payload = {BODY!r}",
    "javascript object": "{model: 'gpt-4o', messages: " + json.dumps(BODY["messages"]) + "}",
    "sdk call": f"client.chat.completions.create(model='gpt-4o', messages={BODY['messages']!r}, timeout=LIMIT)",
    "script": f"import openai\nM = {BODY['messages']!r}\nawait c.chat.completions.create(\n  model='x', messages=M)",
    "curl": f'curl {URL} \\\n  -H "Authorization: Bearer $KEY" \\\n  -d {shlex.quote(PRETTY)}',
    "curl from a browser": f"curl '{URL}' --data-raw $'{ANSI}' --compressed",
    "curl in double quotes": f"$ curl -X POST {URL} --data={json.dumps(JSON)}",
    "curl with a here-document": f"curl {URL} -d @- <<'EOF'\n{PRETTY}\nEOF",
    "batch line": json.dumps({"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": BODY}),
    "anthropic batch line": json.dumps({"custom_id": "1", "params": BODY}),
    "log record": json.dumps({"level": "info", "http": {"request": JSON}}),
    "log line": f"[2026-03-01 10:00:00] INFO sending body={JSON} attempt=1",
    "quoted log line": f"level=info body={json.dumps(JSON)} attempt=1",
    "sdk debug line": f"DEBUG Request options: {{'timeout': Timeout(5.0), 'files': None, 'json_data': {BODY!r}}}",
    "sdk debug log": f"DEBUG Request options: {OPTIONS}\n" + "DEBUG:httpcore:send_request_headers.started\n" * 40,
    "method": f'    async def ask(self):\n        """Ask: once."""\n        return await self.{CALL}',
    "under a docstring": f'"""{PROSE}"""\n@retry\ndef ask():\n    try:\n        {CALL}\n    finally:\n        pass',
    "half a function": f"    reply = {CALL}\nexcept Error:",
    "call after a remark": f"Why's this refused?\n{CALL}",
    "spread arguments": f"base: dict = dict(messages=[*{MESSAGES!r}])\nclient.messages.create(**base, model='m')",
    "javascript call": f"const r = await client.chat.completions.create({{model: 'gpt-4o', messages: {JS_MESSAGES}}});",
    "typescript": "import OpenAI from 'openai'\n" * 40
    + f"const messages: Param[] = {JS_MESSAGES} as const\nclass A {{\n  async ask({{signal}}: Options) {{\n"
    + "    return await this.ai.messages.create({ model, messages, top_p: undefined }, { signal })\n  }\n}",
    "javascript variable": f"const body: Params = {{messages: {JS_MESSAGES}}}\nawait ai.messages.create(body)",
    "javascript messages": f"const messages = {JS_MESSAGES};",
    "python prompt": ">>> " + CALL.replace(", messages", ",\n...     messages"),
    "fetch": f"fetch(url, {{method: 'POST', body: JSON.stringify({JSON})}})",
    "printed by node": f"requestBodyValues: {{\n  seed: undefined,\n  messages: {JS_MESSAGES}\n}}",
    "curl after a comment": f"# don't retry\nexport KEY=abc\ncurl {URL} -d {shlex.quote(JSON)} | jq .",
    "curl with a variable": f'BODY={shlex.quote(JSON)}\ncurl {URL} -d "$BODY"',
    "curl from litellm": f"POST Request Sent from LiteLLM:\ncurl -X POST \\\n{URL} \\\n-d '{BODY!r}'\n",
    "curl in powershell": f"curl.exe {URL} `\n  -d '{FOR_POWERSHELL}'",
    "curl in old powershell": f"PS C:\\> curl.exe {URL} -d '{FOR_WINDOWS}'",
    "curl with backticks": f'curl.exe {URL} -d "' + JSON.replace('"', '`"') + '"',
    "curl in cmd": f"curl.exe {URL} ^\n -d {json.dumps(JSON)}",
    "powershell here-string": f"$body = @'\n{PRETTY}\n'@\nInvoke-RestMethod -Uri {URL} -Body $body",
    "curl from a pipe": f"echo {shlex.quote(JSON)} | curl {URL} -d @- | cut -d ' ' -f1",
    "curl with a file that it writes": f"cat > b.json <<'EOF'\n{PRETTY}\nEOF\ncurl {URL} -d @b.json",
    "curl that lost a backslash": f"curl {URL}?a=1&b=2\n  -d {shlex.quote(JSON)}",
    "curl in a terminal": f"me@box:~$ curl {URL} -d '{{}}'\nme@box:~$ curl {URL} -d {shlex.quote(JSON)}",
    "curl with a placeholder": f"Why's this refused?\ncurl <URL> -d {shlex.quote(JSON)}\nIt's odd.",
    "json in a python string": f"payload = r'''{JSON}'''\nrequests.post(url, data=payload)",
    "constants after a remark": f"Why's this refused?\nM = {MESSAGES!r}\nclient.messages.create(messages=M)",
    "node's own objects": f"{{ signal: AbortSignal {{}}, f: [Function: f], body: {{messages: {JS_MESSAGES}}} }}",
    "yaml": "# a test\n" + yaml.safe_dump(BODY),
    "yaml with carriage returns": yaml.safe_dump(BODY).replace("\n", "\r"),
    "yaml messages": yaml.safe_dump(MESSAGES),
    "fenced yaml": f"This fails:\n```yaml\n{yaml.safe_dump(BODY)}```",
    "bom": b"\xef\xbb\xbf" + PRETTY.encode(),
    "crlf": PRETTY.replace("\n", "\r\n").encode(),
    "utf-16": PRETTY.encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_pasted_form_holds_the_same_conversation(form):
    assert read_request(FORMS[form]).body["messages"] == BODY["messages"]


@pytest.mark.parametrize(
    "text",
    [
        "Hello",
        "[1] Smith, 2020",
        "42",
        '"Quoted," she said.',
        "curl is a tool",
        "x = 1\ny = input()",
        "{{ name }}, hi",
        "Note: be brief.\nmessages: keep them short",
        "Model: T\nInput: 12 volts",
        "Summarise {messages} for {input}.",
        "Install it:\ncurl https://example.com/install.sh | sh",
        "const {messages} = await response.json();",
        f"{PROSE}{CALL}\n{PROSE}",
        f"{PROSE}{FORMS['javascript call']}\n{PROSE}",
        f"{PROSE}{FORMS['curl']}\n{PROSE}",
        f"# It's\n```js\nconst a = `b\n```\n{PROSE}```js\n{FORMS['javascript call']}\n```\n{PROSE}```\nend\n```",
        "const size = {input: 3};\nstream(size)",
        f"Title: a guide\n{PROSE}```\n{FORMS['yaml']}```\n{PROSE}",
    ],
    ids=lambda text: text[:20],
)
def test_plain_text_is_one_user_message(text):
    assert read_request(text).body == {"messages": [{"role": "user", "content": text}]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"messages": [\n  {"role": "user" "content": "x"}]}', "line 2, column 19: a comma"),
        ('{"messages": [{"role": "user", "content": "cut', "line 1, column 43: this text has no closing quote"),
        ('{"messages": [{"role": "user", "content": "a\nb"}]}', "line 1, column 45: a line break"),
        ('{"messages": [{"role": "user", "content": hello}]}', "line 1, column 43: a value"),
        ('{"messages": [', "ends before its brackets"),
        ("{“messages”: []}", "straight double quotes"),
        ('```json\n{"messages": [}\n```', "line 2, column 15"),
        ('INFO body={"messages": [{"role": }]}', "line 1, column 34"),
        ("{'messages': [{'role': 'user' 'content': 'x'}]}", "Python literal is broken at line 1"),
        (f"{JSON}\n{JSON}", "one request at a time"),
        (json.dumps([BODY, BODY]), "list of 2 requests"),
        ('{"name": "x"}', "not a request"),
        ("client.messages.create(model='m', messages=history)", "`history` is not a literal"),
        ("m = []\nm.append(1)\nclient.messages.create(model='m', messages=m)", "`m` is not a literal"),
        (f"curl {URL} -d @body.json", "takes its body from @body.json"),
        (f'curl {URL} -d \'{{"messages": "it\'s"}}\'', "never closed"),
        ("body: {\n  model: 'm',\n  messages: [ [Object], [Object] ]\n}", "line 3, column 16, part of the request"),
        ("{ messages: [{ role: 'user', content: 'abc'... 900 more characters }] }", "left out when it was printed"),
        ("{'messages': [{'role': 'user', 'content': 'a'}, ...]}", "left out when it was printed"),
        ("const messages = []; messages.push(m); ai.messages.create({messages})", "`messages` is not a literal"),
        ("ai.messages.create({messages: [{role: 'user', content: 'cut", "never closed"),
        ("p = {'messages': []}\np['tools'] = TOOLS\npost(url, json=p)", "line 1 may be changed"),
        ("const p = {messages: []}\np.tools = tools\nai.messages.create(p)", "line 1 may be changed"),
        ("const messages = []\nconst ask = (messages) => ai.messages.create({messages})", "not a literal"),
        ("llm.bind_tools([add]).invoke([HumanMessage('Hi')])", "binds tools"),
        ("messages:\n  - role: user\n    content: Note: this", "YAML is broken at line 3"),
        ("messages:\n  - role: !!python/object/apply:os.getcwd []", "YAML is broken at line 2"),
        ("messages: &m\n  - role: *m", "aliases"),
        ("messages:\n  - role: " + "[" * 5000, "200 levels|nesting"),
        ("ai.messages.create({model: 'm'\n  system: 'x', messages: []})", "broken at line [12].*comma"),
        ("ai.messages.create({system: 'x'\n  messages: []})", "broken at line [12].*comma"),
        ("ai.messages.create({system: 'a'\n  `b`, messages: []})", "broken at line 1.*comma"),
        ("const tools = [{name: 'a' strict: true}]\nai.messages.create({tools, messages: []})", "line 1.*comma"),
        ("tools = [{'name': 'a' 'strict': True}]\nc.messages.create(tools=tools, messages=[])", "broken at line 1"),
        ("c.messages.create(messages=[('user', 'a') ('user', 'b'), ('user', 'c')])", "comma"),
        ('{"messages": [], "stop": ["a"\n"b"]}', "line 2, column 1: a comma"),
        (f"""curl {URL} -d '{{"model": "'$M'" "messages": []}}'""", "body is broken.*comma"),
        ("  \n", "empty"),
        (bytes(range(128, 256)), "Save it as UTF-8"),
    ],
)
def test_broken_input_names_its_cause(text, message):
    with pytest.raises(pg.InputError, match=message):
        read_request(text)


def test_what_cannot_be_read_can_be_counted_as_plain_text():
    text = "{ messages: [ [Object] ] }"
    with pytest.raises(UnreadableRequestError, match="To count it as plain text") as refusal:
        pg.count(text, "gpt-4o")
    assert "plain text" not in refusal.value.cause
    assert read_request(pasted.as_plain_text(text.encode())).body["messages"] == [{"role": "user", "content": text}]


@pytest.mark.parametrize(
    "form", ["{!r}", "{{'messages': {!r}}}", "messages={!r}", "INFO sent {!r}", "llm.invoke({!r})"]
)
def test_langchain_reprs_become_what_model_dump_gives(form):
    call = AIMessage("", tool_calls=[{"name": "add", "args": {"a": 1}, "id": "c1"}])
    messages = [SystemMessage("Be brief."), HumanMessage("1 + 1?"), call, ToolMessage("2", tool_call_id="c1")]
    value = pasted.parse(form.format(messages)).value
    read = value["messages"] if isinstance(value, dict) else value
    for found, message in zip(read, messages, strict=True):
        assert {"type", "content"} <= found.keys()
        assert found.items() <= message.model_dump().items()
    assert read[2]["tool_calls"] == call.tool_calls


def test_the_ai_sdks_call_names_its_model():
    request = read_request("await generateText({model: openai('gpt-4o'), system: 'Be brief.', prompt: 'Hi'})")
    assert (request.model, [message.role for message in request.messages]) == ("gpt-4o", ["system", "user"])


def test_an_indented_text_keeps_its_spaces():
    code = '    c.messages.create(messages=[{"role": "user", "content": """a\n    b\nc"""}])'
    assert read_request(code).body["messages"][0]["content"] == "a\n    b\nc"


def conversation(text):
    return [{"role": "user", "content": text}]


# Each of these puts a text into a string of its language, in a constant or in the request itself.
HOLDERS = {
    "python": lambda text: f'c.messages.create(messages=[{{"role": "user", "content": {long_string(text)}}}])',
    "python constant": lambda text: (
        f"T = {long_string(text)}\nc.messages.create(messages=[dict(role='user', content=T)])"
    ),
    "javascript": lambda text: f"ai.messages.create({{messages: [{{role: 'user', content: {template(text)}}}]}})",
    "javascript constant": lambda text: (
        f"const t = {template(text)}\n" + "await ai.messages.create({messages: [{role: 'user', content: t}]})"
    ),
    "curl": lambda text: f"curl {URL} -d {shlex.quote(json.dumps({'messages': conversation(text)}))}",
    "powershell": lambda text: f"$b = @'\n{json.dumps(conversation(text))}\n'@\nInvoke-RestMethod -Uri {URL} -Body $b",
    "log line": lambda text: f"INFO sent {json.dumps({'messages': conversation(text)})}",
}


def long_string(text):
    return '"""' + text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"') + '"""'


def template(text):
    return "`" + text.replace("\\", "\\\\").replace("`", "\\`").replace("${", "\\${") + "`"


@pytest.mark.parametrize("remark", ["", "Why's this refused?\n"], ids=["alone", "after a remark"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_text_inside_a_string_is_never_taken_for_the_request_or_for_prose(holder, remark):
    texts = {name: f"See:\n{form}\n" for name, form in FORMS.items() if isinstance(form, str) and "\r" not in form}
    misread = []
    for name, text in {**texts, "prose": PROSE * 3}.items():
        try:
            if read_request(remark + HOLDERS[holder](text)).body["messages"] != conversation(text):
                misread.append(name)
        except pg.InputError as error:
            misread.append(f"{name}: {error}")
    assert misread == []


@pytest.mark.parametrize("code", [f"EXAMPLE = {long_string(FORMS['fenced'])}", f"const s = {template(FORMS['curl'])}"])
def test_code_that_only_quotes_a_request_is_plain_text(code):
    assert read_request(code).body["messages"] == conversation(code)


@pytest.mark.parametrize(
    ("code", "content", "unresolved"),
    [
        ("""curl a.b -d '[{"role": "user", "content": "Sum up '"$DOC"'"}]'""", "Sum up $DOC", ["$DOC"]),
        ("""curl a.b -d '[{"role": "user", "content": "Sum up $DOC"}]'""", "Sum up $DOC", []),
        ("""DOC=this\ncurl a.b -d '{"messages": [{"role": "user", "content": "Sum '$DOC'"}]}'""", "Sum this", []),
        ('curl a.b -d @- <<E\n[{"role": "user", "content":\n  "$(cat a) \\$5"}]\nE', "$(cat a) $5", ["$(cat a)"]),
        ("""curl a.b -d '{"tools": '$T', "messages": [{"role": "user", "content": "Hi"}]}'""", "Hi", ["$T"]),
        ('curl.exe a.b -d "[{`"role`": `"user`", `"content`": `"$doc`"}]"', "$doc", ["$doc"]),
        ('curl a.b ^\n -d "[{\\"role\\": \\"user\\", \\"content\\": \\"$5 %DOC%\\"}]"', "$5 %DOC%", ["%DOC%"]),
        ("ai.messages.create({messages: [{role: 'user', content: `Hi ${name}`}]})", "Hi {name}", ["name"]),
        ("ai.messages.create({messages: [...old, {role: 'user', content: 'a'.repeat(3)}]})", "aaa", ["old"]),
        ('fetch(url, {body: `{"messages": [{"role": "user", "content": "${doc}"}]}`})', "{doc}", ["doc"]),
        ("c.messages.create(messages=old + [{'role': 'user', 'content': f'Hi {name}'}])", "Hi {name}", ["name", "old"]),
        ("c.messages.create(messages=[{'role': 'user', 'content': 'Hi'}], thinking=think)", "Hi", ["think"]),
    ],
)
def test_an_unresolved_variable_opens_the_range(code, content, unresolved):
    request = read_request(code)
    assert (request.body, request.unresolved) == ({"messages": conversation(content)}, unresolved)
    assert (pg.count(code, "gpt-4o").high is None) == bool(unresolved)


def test_a_setting_without_a_value_is_left_out_and_the_range_stays_closed():
    code = """curl a.b -d '{"model": "'$M'", "top_p": '$P', "messages": [{"role": "user", "content": "Hi"}]}'"""
    assert read_request(code).body == {"messages": conversation("Hi")}
    assert pg.count(code, "gpt-4o").high == pg.count("Hi", "gpt-4o").high


def test_a_stored_conversation_in_a_variable_leaves_the_range_open_and_gets_no_value():
    code = "c.responses.create(model='gpt-4o', input='Hi', previous_response_id=last.id)"
    assert pg.count(code).high is None
    assert read_request(code).body == {"model": "gpt-4o", "input": "Hi"}


def test_tree_sitter_is_imported_only_for_the_pastes_that_need_it():
    forms = [FORMS[name] for name in ("json", "fenced", "sdk call", "log line", "yaml", "curl in powershell")]
    code = (
        f"import sys, promptgauge.inputs as i; [*map(i.read_request, {forms!r})]; print('tree_sitter' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_file_that_is_not_unicode_says_so():
    assert "(cp1252)" in pg.count(PRETTY.encode("cp1252")).warnings[0]


def test_of_several_requests_the_last_is_read_and_that_is_said():
    assert pasted.parse(f"{CALL}\n{CALL}").notices[0].text == "The text holds 2 requests, and the last was read."


@pytest.mark.parametrize("content", ["no", "12:30", "007", "2026-03-01", "1.50", "true"])
def test_yaml_keeps_a_message_as_it_was_written(content):
    value = pasted.parse(f"max_tokens: 5\nmessages:\n- role: user\n  content: {content}").value
    assert value == {"max_tokens": 5, "messages": [{"role": "user", "content": content}]}


@pytest.mark.parametrize("level", ["[{0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}]}}"])
def test_a_yaml_alias_bomb_is_refused(level):
    lines = [f"a{n + 1}: &a{n + 1} " + level.format(f"*a{n}") for n in range(40)]
    with pytest.raises(pg.InputError, match="aliases"):
        read_request("\n".join(["a0: &a0 {role: user}", *lines, "messages: *a40"]))


def test_pasted_code_is_never_run(tmp_path):
    with pytest.raises(pg.InputError, match="never run"):
        read_request(f"c.messages.create(model='m', messages=open({str(tmp_path / 'made')!r}, 'w'))")
    assert not (tmp_path / "made").exists()


def test_a_model_in_the_address_is_the_requests_model():
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent?key=$K"
    assert read_request(f"""curl "{url}" -d '{{"contents": "Hi"}}'""").model == "gemini-2.5-flash"


def nested(levels):
    value = []
    for _ in range(levels):
        value = [value]
    return {"messages": [], "metadata": value}


@pytest.mark.parametrize("source", [nested(201), "[" * 100_000, json.dumps(nested(300)), repr(nested(300))], ids=type)
def test_deep_nesting_is_refused(source):
    with pytest.raises(pg.InputError, match="200 levels"):
        read_request(source)


def test_a_body_that_holds_itself_is_refused():
    body = {"messages": []}
    body["messages"] += [body, body]
    with pytest.raises(pg.InputError, match="200 levels"):
        read_request(body)


def test_more_than_64_mb_is_refused():
    text = "a" * (64 * 1024 * 1024 + 1)
    for source in (text, [{"role": "user", "content": text}]):
        with pytest.raises(pg.InputError, match="64 MB"):
            read_request(source)


def test_damaged_pastes_give_a_count_or_a_clear_error():
    chance, counted = random.Random(1), 0
    texts = [form for form in FORMS.values() if isinstance(form, str)]
    for _ in range(3000):
        text = chance.choice(texts)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = (
                text[:at] + chance.choice(["", *"{}[]\"'\\,:\n(`\0\ud83d", "null"]) + text[at + chance.randint(0, 4) :]
            )
        with contextlib.suppress(pg.InputError):
            counted += pg.count(text, "gpt-4o").total > 0
    assert counted > 300


@pytest.mark.parametrize("limit", [500, 10_000], ids=["cut", "whole"])
def test_a_fit_of_a_paste_with_a_variable_invents_nothing_and_is_not_ready(limit):
    document = f"<document>{PROSE * 5}</document> When?"
    fitted = pg.fit(
        f"c.responses.create(model='gpt-4o', input={document!r}, previous_response_id=last.id)", limit=limit
    )
    assert (list(fitted.request), fitted.ready, fitted.guaranteed) == (["model", "input"], False, False)
    assert "The request is not ready to send: the paste has no value for last.id." in fitted.warnings
    assert pg.fit(f"c.responses.create(model='gpt-4o', input={document!r})", limit=limit).ready
