// An agent with no SDK and no libc, written from docs/abi.md alone. It answers a
// question from its notes. Build it with: airlock build examples/c
//
// It never decodes a JSON string: what it finds in a reply goes into the next
// request as it is, escapes and all.

#define IMPORT(name) __attribute__((import_module("airlock_v1"), import_name(name)))
IMPORT("call") unsigned host_call(const char *request, unsigned length);
IMPORT("reply") void host_reply(char *target);

typedef struct { const char *start, *end; } text;
#define TEXT(literal) ((text){literal, &literal[sizeof literal - 1]})

// Memory is never freed, since an instance serves one run.
extern char __heap_base;
static char *top = &__heap_base;

static char *allocate(unsigned bytes) {
  unsigned pages = ((unsigned long)top + bytes) / 65536 + 1, held = __builtin_wasm_memory_size(0);
  if (pages > held && __builtin_wasm_memory_grow(0, pages - held) == -1ul) __builtin_trap();
  top += bytes;
  return top - bytes;
}

// Sends the parts as one request, and returns the reply.
#define SEND(...) send((text[]){__VA_ARGS__, {0, 0}})
static text send(const text *parts) {
  char *request = top;
  for (; parts->start; parts++) {
    unsigned length = parts->end - parts->start;
    __builtin_memcpy(allocate(length), parts->start, length);
  }
  unsigned length = host_call(request, top - request);
  char *reply = allocate(length);
  host_reply(reply);
  return (text){reply, reply + length};
}

static int same(text a, text b) {
  while (a.start < a.end && b.start < b.end && *a.start == *b.start) a.start++, b.start++;
  return a.start == a.end && b.start == b.end;
}

// Returns the key or value that comes next, without a string's quotes, and moves past it.
static text next(text *json) {
  const char *at = json->start;
  while (at < json->end && (*at <= ' ' || *at == ',' || *at == ':')) at++;
  const char *start = at;
  for (int depth = 0, quoted = 0; at < json->end; at++) {
    if (quoted && *at == '\\') at++;
    else if (*at == '"') quoted = !quoted;
    else if (quoted) continue;
    else if (*at == '{' || *at == '[') depth++;
    else if (*at == '}' || *at == ']') depth--;
    else if (depth == 0 && (*at <= ' ' || *at == ',' || *at == ':')) break;
  }
  json->start = at;
  return start < at && *start == '"' ? (text){start + 1, at - 1} : (text){start, at};
}

// Returns an object's field, which is empty if there is none.
#define FIELD(object, name) field(object, TEXT(name))
static text field(text object, text name) {
  for (text rest = {object.start + 1, object.end - 1}; rest.start < rest.end;) {
    text key = next(&rest), value = next(&rest);
    if (same(key, name)) return value;
  }
  return TEXT("");
}

#define FAIL(...) \
  SEND(TEXT("{\"op\":\"finish\",\"result\":{\"status\":\"failed\",\"failure\":{\"reason\":\"agent_failed\",\"message\":\""), \
       __VA_ARGS__, TEXT("\"}}}"))

// Returns what was asked for. A refusal ends the run.
static text ok(text reply) {
  text object = next(&reply), error = FIELD(object, "error");
  if (error.start != error.end) FAIL(FIELD(error, "code"), TEXT(": "), FIELD(error, "message"));
  return FIELD(object, "ok");
}

__attribute__((export_name("airlock_run"))) void run(void) {
  text goal = FIELD(FIELD(ok(SEND(TEXT("{\"op\":\"brief\"}"))), "brief"), "goal");
  text chat = ok(SEND(
      TEXT("{\"op\":\"chat\",\"messages\":["
           "{\"role\":\"system\",\"content\":\"Answer from the text, in one sentence. If it does not say, answer NONE.\"},"
           "{\"role\":\"user\",\"content\":\"The ferry leaves at nine. A ticket costs four euros.\\n\\nQuestion: "),
      goal, TEXT("\"}]}")));
  text reason = FIELD(chat, "finish_reason"), answer = FIELD(FIELD(chat, "message"), "content");
  // A finish request does not return.
  if (!same(reason, TEXT("stop"))) FAIL(TEXT("the model's answer is not whole: it ended with \\\""), reason, TEXT("\\\""));
  if (same(answer, TEXT("NONE")))
    SEND(TEXT("{\"op\":\"finish\",\"result\":{\"status\":\"empty\",\"conclusion\":\"nothing was found in the notes\"}}"));
  SEND(TEXT("{\"op\":\"finish\",\"result\":{\"conclusion\":\""), answer, TEXT("\"}}"));
}
