// One conversation, with its verdicts and the origin of each argument.

const LONG_TEXT = 600;
const JUDGES = { rule: "a check", model: "the judge", import: "the source", person: "a person" };

function showConversation(conversation) {
  const pane = byId("conversation");
  pane.scrollTop = 0;
  if (!conversation) return fill(pane, make("p.muted", "No conversation matches."));
  const { index, id, status, reasons, scenario, goal, tools, tool_count, messages } = conversation;
  const unlisted = tool_count - tools.length;
  const masked = messages.filter(isMasked).length;
  fill(
    pane,
    make(
      "div.line",
      make("h3", `Conversation ${index}`),
      make(`span.badge.${status}`, status),
      scenario && make("span.badge", scenario),
      make("code.muted", id),
      masked && button("button.link", nextMaskedTurn, `Go to a masked turn (${masked})`),
    ),
    status !== "accepted" && [reasonList(reasons, "why"), make("p.muted", "None of its turns is trained.")],
    goal && make("p.text.muted", "Goal: ", highlighted(goal)),
    status === "accepted" && fold("Why it was accepted", reasonList(reasons)),
    fold(
      `${counted(tool_count, "tool")} offered`,
      make("ul", tools.map(([signature, summary]) => make("li", make("code", signature), " ", make("span.muted", summary)))),
      unlisted && make("p.muted", `and ${number(unlisted)} more`),
    ),
    messages.map((message, n) => Object.assign(messageView(message, n, conversation), { id: `message-${n}`, tabIndex: -1 })),
  );
  for (const found of pane.querySelectorAll("details:has(mark)")) found.open = true;
}

const isMasked = (message) => message.train === false;

function reasonList(reasons, style = "muted") {
  return make(`ul.${style}`, reasons.map(([code, detail]) => make("li.text", make("strong", highlighted(code), ": "), highlighted(detail))));
}

function messageView(message, n, conversation) {
  const { role, train, reasons, source, error, repair } = message;
  const ruling = isMasked(message) ? "masked" : train && (conversation.status === "accepted" ? "trained" : "passed");
  return make(
    `div.message.${role}${ruling ? `.${ruling}` : ""}`,
    make(
      "div.line",
      make("span.muted", String(n)),
      make("strong", role),
      message.tool && make("code", message.tool),
      ruling && make(`span.badge.${ruling}`, ruling === "masked" ? `masked by ${JUDGES[message.by]}` : ruling),
      source && make(`span.badge.${source}`, source.replace("_", " ")),
      error && make("span.badge.error", "error"),
    ),
    isMasked(message) && reasonList(reasons, "why"),
    bodyOf(message, conversation),
    train && message.by === "model" && fold("Why it passed", reasonList(reasons)),
    repair && make("div.message.repair", make("strong", "Repair"), bodyOf(repair, conversation)),
  );
}

function bodyOf({ role, text = "", reasoning, calls = [] }, conversation) {
  const laidOut = role === "tool" ? indented(text) : text;
  let said = text && make(role === "tool" ? "pre" : "p.text", highlighted(laidOut));
  if (role === "system" && text.length > LONG_TEXT) said = fold(`${text.slice(0, 80)}…`, said);
  return [
    reasoning && fold("Reasoning", make("p.text.muted", highlighted(reasoning))),
    said,
    calls.map((call) => callView(call, conversation)),
    !text && !calls.length && make("p.muted", "(empty)"),
  ];
}

function callView({ name, text, arguments: values = [] }, conversation) {
  return make(
    "div.call",
    make("code.name", highlighted(name)),
    text && make("pre", highlighted(text)),
    values.map(([path, value, origin]) => [make("code.muted", path), make("code.text", highlighted(value)), originView(origin, value, conversation)]),
  );
}

function originView(origin, value, conversation) {
  if (typeof origin !== "number") {
    return make("span.origin.muted", { definition: "from the tool's definition", none: "in no earlier message" }[origin]);
  }
  const { role, tool } = conversation.messages[origin];
  const name = { user: "the user", system: "the system prompt", tool: `the result of ${tool ?? "a call"}` }[role];
  return button("button.link.origin", () => revealValue(origin, value.replace(/^"|"$/g, "")), `from ${name} (${origin})`);
}

function revealValue(n, value) {
  const message = byId(`message-${n}`);
  const text = message.querySelector("pre, p.text");
  fill(text, highlighted(text.textContent, [value]));
  for (const folded of message.querySelectorAll("details")) folded.open = true;
  message.focus();
  text.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

/** Works on the text, because parsing would round long numbers. */
function indented(text) {
  try {
    if (typeof JSON.parse(text) !== "object" || text.length < 100) return text;
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = (change) => `\n${"  ".repeat(Math.min((depth += change), 20))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token === ":" ? ": " : token.trim();
  });
}

function highlighted(text, words = searchWords()) {
  if (!words.length) return text;
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
  return text.split(pattern).map((piece, n) => (n % 2 ? make("mark", piece) : piece));
}
