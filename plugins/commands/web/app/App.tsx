import { ChatPage } from "./chat/ChatPage";
import { ExtensionsPage } from "./pages/Extensions";
import { PluginsPage } from "./pages/Plugins";
import { RecipesPage } from "./pages/Recipes";
import { SchedulesPage } from "./pages/Schedules";
import { SettingsPage } from "./pages/Settings";
import { Setup } from "./pages/Setup";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";
import { info, problem, status } from "./state/agent";
import { route } from "./state/route";
import { needsSetup } from "./state/setup";
import { useTitle } from "./ui/hooks";

export function App() {
  if (status.value === "connecting") return null;
  if (status.value === "shut out") return <ShutOut />;
  return (
    <>
      {status.value === "lost" && (
        <p class="offline" role="alert">
          The connection was lost. Trying again… If this lasts, start {info.value.displayName} again.
        </p>
      )}
      {needsSetup.value || route.value.page === "setup" ? (
        <Setup />
      ) : (
        <div class="app">
          <Sidebar />
          <CurrentPage />
        </div>
      )}
      <SignIn />
    </>
  );
}

function CurrentPage() {
  const { page, id } = route.value;
  switch (page) {
    case "recipes":
      return <RecipesPage chosen={id} />;
    case "schedules":
      return <SchedulesPage />;
    case "extensions":
      return <ExtensionsPage />;
    case "plugins":
      return <PluginsPage />;
    case "settings":
      return <SettingsPage />;
    default:
      return <ChatPage />;
  }
}

function ShutOut() {
  useTitle("Not connected");
  return (
    <main class="setup">
      <header class="hero">
        <h1>This page is not connected</h1>
        <p>{problem.value || "Each address lets one browser in, once. Start the app again to get a new one."}</p>
      </header>
    </main>
  );
}
