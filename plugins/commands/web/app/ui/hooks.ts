import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { status } from "../state/agent";
import { titles } from "../state/title";

export interface Loading<T> {
  value?: T;
  error?: string;
  reload(): void;
}

/** Loads when `inputs` change, and after a lost connection. The last value stays until the next has come. */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[] = []): Loading<T> {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  const isConnected = status.value === "connected";
  useEffect(() => {
    let isWanted = isConnected;
    if (isWanted) {
      load().then(
        (value) => isWanted && setState({ value }),
        (error) => isWanted && setState({ error: error.message }),
      );
    }
    return () => {
      isWanted = false;
    };
  }, [...inputs, round, isConnected]);
  return { ...state, reload: () => setRound((round) => round + 1) };
}

/** Something that the user starts, which takes a while and may fail. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  async function run(action: () => Promise<unknown>) {
    setState({ busy: true });
    try {
      await action();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: (error as Error).message });
    }
  }
  const onSubmit = (action: (form: FormData) => Promise<unknown>) => (event: SubmitEvent) => {
    event.preventDefault();
    if (!state.busy) run(() => action(new FormData(event.target as HTMLFormElement, event.submitter)));
  };
  const forgetError = () => setState((state) => (state.error ? { busy: false } : state));
  return { ...state, run, onSubmit, forgetError };
}

export function useTitle(title: string) {
  // A deferred effect of a page could come after that of its dialog, and take the title back.
  useLayoutEffect(() => {
    const own = { text: title };
    titles.value = [...titles.value, own];
    return () => {
      titles.value = titles.value.filter((other) => other !== own);
    };
  }, [title]);
}
