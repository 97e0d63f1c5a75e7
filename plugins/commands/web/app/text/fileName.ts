import { baseName } from "../ui/format";

/** The name in an attachment's address. A `%` that begins no escape stays as it is. */
export const fileName = (uri: string) =>
  baseName(uri).replace(/(%[0-9a-f]{2})+/gi, (escaped) => {
    try {
      return decodeURIComponent(escaped);
    } catch {
      return escaped;
    }
  });
