// The editors of one field and of a whole value.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Place, edit, messageOf } from "../api";
import { fieldName, short } from "../format";

/** How long an applied text waits for the game's value, which a system may already have put back. */
const APPLIED_MS = 1000;

interface Props {
  place: Place;
  json: string;
  isLocked: boolean;
}

/** The string that `json` stands for, if an `input` can hold it and it can't be taken for `None`. */
function plainString(json: string): string | null {
  const text = json.startsWith('"') ? (JSON.parse(json) as string) : null;
  return text === null || text === "null" || /\p{Cc}/u.test(text) ? null : text;
}

/** The JSON for `typed` in a field that now has `json`. The game refuses what doesn't fit the field's type. */
function encode(typed: string, json: string): string {
  const old = plainString(json);
  // JSON has no such numbers, so these strings are most likely a float's.
  const isFloat = old !== null && /^(NaN(\(0x\w+\))?|-?inf)$/.test(old);
  if (old !== null && !isFloat && typed !== "null") return JSON.stringify(typed);
  try {
    JSON.parse(typed);
    return typed;
  } catch {
    // Such as `.5`.
    return JSON.stringify(Number.isFinite(parseFloat(typed)) && Number.isFinite(+typed) ? +typed : typed);
  }
}

function useEdit(place: Place): { error: string | null; apply: (json: string) => Promise<boolean>; clear: () => void } {
  const [error, setError] = useState<string | null>(null);
  const apply = async (json: string): Promise<boolean> => {
    const cause = await edit(place, json).then(() => null, messageOf);
    setError(cause);
    return cause === null;
  };
  return { error, apply, clear: () => setError(null) };
}

function EditError({ error }: { error: string | null }): JSX.Element | null {
  return error === null ? null : (
    <span class="error" role="alert">
      {error}
    </span>
  );
}

export function Field({ place, json, isLocked }: Props): JSX.Element {
  const { error, apply, clear } = useEdit(place);
  // While there is a draft, the game's value doesn't overwrite it.
  const [draft, setDraft] = useState<{ text: string; isTyped: boolean; replaces?: string } | null>(null);
  useEffect(() => {
    if (draft?.replaces === undefined) return;
    const timer = setTimeout(() => setDraft(null), draft.replaces === json ? APPLIED_MS : 0);
    return () => clearTimeout(timer);
  }, [draft, json]);
  const label = `${short(place.name)} ${fieldName(place.pointer)}`.trim();
  if (json === "true" || json === "false") {
    const toggle = (event: Event): void => {
      event.preventDefault();
      void apply(String(json === "false"));
    };
    return (
      <span class="editor">
        <input type="checkbox" aria-label={label} checked={json === "true"} disabled={isLocked} onClick={toggle} />
        <EditError error={error} />
      </span>
    );
  }
  const own = isLocked ? null : draft;
  const text = own?.text ?? plainString(json) ?? json;
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && own && !event.isComposing) {
      const applied = { text, isTyped: false, replaces: json };
      void apply(encode(text, json)).then((isOk) => isOk && setDraft((now) => (now === own ? applied : now)));
    } else if (event.key === "Escape") {
      setDraft(null);
      clear();
    }
  };
  return (
    <span class="editor">
      <input
        aria-label={label}
        aria-invalid={error !== null}
        class={own?.isTyped ? "draft" : undefined}
        value={text}
        readOnly={isLocked}
        spellcheck={false}
        onFocus={() => isLocked || setDraft(own ?? { text, isTyped: false })}
        onBlur={() => draft?.isTyped || setDraft(null)}
        onInput={(event) => setDraft({ text: event.currentTarget.value, isTyped: true })}
        onKeyDown={onKeyDown}
      />
      {own?.isTyped && error === null && <small class="dim">Enter applies, Esc discards</small>}
      <EditError error={error} />
    </span>
  );
}

/** For what fields can't do: another variant, or a longer list. */
export function JsonEditor({ place, json, isLocked, onClose }: Props & { onClose: () => void }): JSX.Element {
  const { error, apply } = useEdit(place);
  const [text, setText] = useState(json);
  return (
    <div class="json-editor">
      <textarea
        aria-label={`${short(place.name)} as JSON`}
        value={isLocked ? json : text}
        readOnly={isLocked}
        spellcheck={false}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <EditError error={error} />
      <button disabled={isLocked} onClick={() => void apply(text).then((isApplied) => isApplied && onClose())}>
        Apply
      </button>
      <button onClick={onClose}>Close</button>
    </div>
  );
}
