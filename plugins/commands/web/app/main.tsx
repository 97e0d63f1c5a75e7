import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/chat.css";
import "./styles/text.css";
import { render } from "preact";
import { App } from "./App";
import { connect } from "./state/agent";
import { route, takeTicket } from "./state/route";
import { onConnected, receive, refreshSessions, release } from "./state/sessions";
import { checkSetup } from "./state/setup";
import { applyTheme } from "./state/theme";

applyTheme();
connect(takeTicket(), receive, () => Promise.all([onConnected(), checkSetup()]));
route.subscribe(release);
addEventListener("focus", refreshSessions);
render(<App />, document.body);
