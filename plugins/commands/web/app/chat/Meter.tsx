import type { UsageUpdate } from "@agentclientprotocol/sdk";
import { meta } from "../protocol/methods";
import { count } from "../ui/format";

export function Meter({ usage }: { usage?: UsageUpdate }) {
  if (!usage?.used) return <p class="meter" />;
  const { used, size, cost } = usage;
  const { inputTokens = 0, outputTokens = 0 } = meta(usage);
  const digits = cost && cost.amount < 0.1 ? 4 : 2;
  return (
    <p class="meter">
      <span
        class="row"
        title="How much of the model's memory this chat takes. Older parts are summarised when it fills."
      >
        <meter aria-label="Context used" value={used} max={size} />
        {count(used)} of {count(size)} tokens
      </span>
      {inputTokens > 0 && (
        <span>
          {count(inputTokens)} sent, {count(outputTokens)} received
        </span>
      )}
      {cost && (
        <span>
          {cost.amount.toLocaleString("en", {
            style: "currency",
            currency: cost.currency,
            maximumFractionDigits: digits,
          })}
        </span>
      )}
    </p>
  );
}
