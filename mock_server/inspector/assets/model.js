// A session is one server's calls, by conversation. A pytest report has one for each test.

const data = JSON.parse(byId("data").textContent);
const view = { sessions: [], session: null, thread: null, following: true };

class Session {
  constructor(given = {}) {
    Object.assign(this, { overview: {}, allowed: [] }, given);
    this.threads = new Map();
    this.take(given.calls ?? []);
  }

  /** Adds calls, or replaces those of the same number. */
  take(calls) {
    for (const call of calls) {
      if (!this.threads.has(call.thread)) this.threads.set(call.thread, new Thread(call));
      this.threads.get(call.thread).calls.set(call.number, call);
    }
  }

  dropBefore(first) {
    for (const [number, thread] of this.threads) {
      for (const call of thread.calls.keys()) {
        if (call >= first) break;
        thread.calls.delete(call);
      }
      if (!thread.calls.size) this.threads.delete(number);
    }
  }

  get problems() {
    return [...(this.overview.problems ?? []), ...[...this.threads.values()].flatMap((thread) => thread.problems)];
  }

  /** The conversation to open first. */
  get foremost() {
    const threads = [...this.threads.values()];
    return threads.find((thread) => thread.problems.some((one) => this.grade(one) === "error")) ?? threads[0];
  }

  grade(problem) {
    return this.allowed.includes(problem.rule) ? "allowed" : problem.severity;
  }
}

class Thread {
  constructor(first) {
    this.title = first.title ?? `From call ${first.number}`;
    this.scripted = first.scripted;
    this.calls = new Map();
  }

  get list() {
    return [...this.calls.values()];
  }

  get problems() {
    return this.list.flatMap((call) => call.problems ?? []);
  }

  get size() {
    return this.scripted ? count(this.calls.size, "reply", "replies") : count(this.calls.size, "call");
  }

  mentions(words) {
    return this.list.some((call) => (call.words ??= wordsOf(call)).includes(words));
  }
}

function wordsOf(call) {
  const parts = [...(call.sent ?? []), ...(call.reply ?? [])].map((part) => [part.text, part.name, part.id]);
  const problems = (call.problems ?? []).map((problem) => [problem.rule, problem.message]);
  return present([call.api, call.model, call.error, parts, problems]).join("\n").toLowerCase();
}
