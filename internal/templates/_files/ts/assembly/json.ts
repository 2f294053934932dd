// JSON values, which AssemblyScript's own library lacks.

export enum Kind { Null, Literal, Text, List, Object }

/** A JSON value. What is missing or of another kind reads as null, "", 0 or an empty list. */
export class Json {
  /** A list's items, or an object's values. */
  items: Json[] = [];
  /** An object's keys. */
  keys: string[] = [];

  // A number stays as it was written, so that passing it on loses no digit.
  constructor(public kind: Kind = Kind.Null, private scalar: string = "") {}

  static object(): Json {
    return new Json(Kind.Object);
  }

  /** Takes a string, a number, a bool, a Json, or an array of any of them. */
  static from<T>(value: T): Json {
    if (isString<T>()) {
      return new Json(Kind.Text, changetype<string>(value));
    } else if (isArray<T>()) {
      const list = new Json(Kind.List);
      // @ts-ignore: T is an array here.
      for (let i = 0; i < value.length; i++) list.items.push(Json.from(value[i]));
      return list;
    } else if (value instanceof Json) {
      return value;
    } else {
      // @ts-ignore: T is a number or a bool here.
      const text: string = value.toString();
      if (text == "NaN" || text.endsWith("Infinity")) throw new Error(`JSON has no ${text}`);
      return new Json(Kind.Literal, text.endsWith(".0") ? text.slice(0, -2) : text);
    }
  }

  /** Returns null for a text that is not JSON, as a model's may be. */
  static tryParse(text: string): Json | null {
    const parser = new Parser(text);
    const value = parser.value(0);
    return parser.peek() < 0 && !parser.broken ? value : null;
  }

  /** Fails the run on a text that is not JSON. */
  static parse(text: string): Json {
    const value = Json.tryParse(text);
    if (!value) throw new Error(`this is not JSON: ${text.slice(0, 80)}`);
    return value;
  }

  get text(): string {
    return this.kind == Kind.Text ? this.scalar : "";
  }

  get texts(): string[] {
    return this.items.map<string>((item: Json) => item.text);
  }

  get number(): f64 {
    return this.kind == Kind.Literal && !this.scalar.endsWith("e") ? parseFloat(this.scalar) : 0;
  }

  get bool(): bool {
    return this.kind == Kind.Literal && this.scalar == "true";
  }

  get(key: string): Json {
    const at = this.keys.lastIndexOf(key);
    return at < 0 ? new Json() : this.items[at];
  }

  /** Sets a field of an object, and returns the object. */
  set<T>(key: string, value: T): Json {
    let at = this.keys.lastIndexOf(key);
    if (at < 0) at = this.keys.push(key) - 1;
    this.items[at] = Json.from<T>(value);
    return this;
  }

  /** Sets each field of another object. */
  merge(other: Json): Json {
    for (let i = 0; i < other.keys.length; i++) this.set(other.keys[i], other.items[i]);
    return this;
  }

  toString(): string {
    return this.write(new Builder()).toString();
  }

  private write(to: Builder): Builder {
    if (this.kind == Kind.Null) return to.add("null");
    if (this.kind == Kind.Literal) return to.add(this.scalar);
    if (this.kind == Kind.Text) return to.addQuoted(this.scalar);
    const keyed = this.kind == Kind.Object;
    to.add(keyed ? "{" : "[");
    for (let i = 0; i < this.items.length; i++) {
      if (i > 0) to.add(",");
      this.items[i].write(keyed ? to.addQuoted(this.keys[i]).add(":") : to);
    }
    return to.add(keyed ? "}" : "]");
  }
}

const QUOTE: i32 = 0x22, COMMA: i32 = 0x2c, COLON: i32 = 0x3a, BACKSLASH: i32 = 0x5c, LIST: i32 = 0x5b, OBJECT: i32 = 0x7b;
const MAX_DEPTH: i32 = 500;
const ESCAPES: string = '"\\/bfnrt', ESCAPED: string = '"\\/\b\f\n\r\t';

// A Builder gathers characters. Joining an array of strings would have the
// garbage collector scan it again and again as it grows.
class Builder {
  private codes: u16[] = [];

  add(text: string): Builder {
    for (let i = 0; i < text.length; i++) this.addCode(text.charCodeAt(i));
    return this;
  }

  addCode(code: i32): void {
    this.codes.push(u16(code));
  }

  addQuoted(text: string): Builder {
    this.addCode(QUOTE);
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (text.codePointAt(i) > 0xffff) {
        this.addCode(code);
        this.addCode(text.charCodeAt(++i));
      } else if (code < 0x20 || code == QUOTE || code == BACKSLASH || (code & 0xf800) == 0xd800) {
        // Half of a surrogate pair, as slice can leave, has no form in UTF-8.
        const short = find(ESCAPED, code);
        this.addCode(BACKSLASH);
        if (short >= 0) this.addCode(ESCAPES.charCodeAt(short));
        else this.add("u" + code.toString(16).padStart(4, "0"));
      } else {
        this.addCode(code);
      }
    }
    return this.add('"');
  }

  toString(): string {
    return String.UTF16.decodeUnsafe(this.codes.dataStart, this.codes.length * 2);
  }
}

function find(characters: string, code: i32): i32 {
  let at = characters.length - 1;
  while (at >= 0 && characters.charCodeAt(at) != code) at--;
  return at;
}

class Parser {
  broken: bool = false;
  private at: i32 = 0;

  constructor(private source: string) {}

  /** Skips white space, and returns the next character, or -1 at the end. */
  peek(): i32 {
    let code = this.source.charCodeAt(this.at);
    while (code == 0x20 || code == 0x0a || code == 0x0d || code == 0x09) code = this.source.charCodeAt(++this.at);
    return code;
  }

  value(depth: i32): Json {
    const first = this.peek();
    if (first == QUOTE) return new Json(Kind.Text, this.string());
    if (first != LIST && first != OBJECT) return this.literal();
    const json = new Json(first == LIST ? Kind.List : Kind.Object);
    const closing = first + 2;
    this.at++;
    if (this.take(closing) || !this.expect(depth < MAX_DEPTH)) return json;
    do {
      if (first == OBJECT) {
        json.keys.push(this.string());
        this.expect(this.take(COLON));
      }
      json.items.push(this.value(depth + 1));
    } while (!this.broken && this.take(COMMA));
    this.expect(this.take(closing));
    return json;
  }

  private take(code: i32): bool {
    if (this.peek() != code) return false;
    this.at++;
    return true;
  }

  private expect(met: bool): bool {
    if (!met) this.broken = true;
    return met;
  }

  /** Passes up to `most` of these characters, and returns how many there were. */
  private skip(characters: string, most: i32 = i32.MAX_VALUE): i32 {
    const start = this.at;
    while (this.at - start < most && find(characters, this.source.charCodeAt(this.at)) >= 0) this.at++;
    return this.at - start;
  }

  private literal(): Json {
    const start = this.at, digits = "0123456789";
    if (this.skip("aeflnrstu")) {
      const word = this.source.slice(start, this.at);
      this.expect(word == "true" || word == "false" || word == "null");
      return new Json(word == "null" ? Kind.Null : Kind.Literal, word);
    }
    this.skip("-", 1);
    this.expect(this.skip("0", 1) > 0 || this.skip(digits) > 0);
    if (this.skip(".", 1)) this.expect(this.skip(digits) > 0);
    if (this.skip("eE", 1)) {
      this.skip("+-", 1);
      this.expect(this.skip(digits) > 0);
    }
    return new Json(Kind.Literal, this.source.slice(start, this.at));
  }

  private string(): string {
    const source = this.source, text = new Builder();
    this.expect(this.take(QUOTE));
    while (!this.broken) {
      const code = source.charCodeAt(this.at++);
      if (code == QUOTE || !this.expect(code >= 0x20)) break;
      if (code != BACKSLASH) {
        text.addCode(code);
      } else if (this.skip("u", 1)) {
        this.expect(this.skip("0123456789abcdefABCDEF", 4) == 4);
        text.addCode(i32.parse(source.slice(this.at - 4, this.at), 16));
      } else if (this.expect(this.skip(ESCAPES, 1) == 1)) {
        text.addCode(ESCAPED.charCodeAt(find(ESCAPES, source.charCodeAt(this.at - 1))));
      }
    }
    return text.toString();
  }
}
