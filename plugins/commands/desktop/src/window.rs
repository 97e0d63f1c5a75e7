//! The window. It shows the app and nothing else: other addresses go to the system's browser.

use brant_sdk::service::HostInfo;
use brant_sdk::{Context, Result};
use tao::dpi::LogicalSize;
use tao::event::{Event, WindowEvent};
use tao::event_loop::{ControlFlow, EventLoopBuilder};
use tao::platform::run_return::EventLoopExtRunReturn;
use tao::window::{Window, WindowBuilder};
use url::Url;
use wry::{NewWindowResponse, WebContext, WebView, WebViewBuilder};

/// Returns once the window is closed.
pub fn show(info: &HostInfo, address: &Url) -> Result<()> {
    #[cfg(target_os = "linux")]
    start_gtk(info)?;
    let mut events = EventLoopBuilder::<String>::with_user_event().build();
    let window = WindowBuilder::new()
        .with_title(&info.display_name)
        .with_inner_size(LogicalSize::new(1180, 780))
        .with_min_inner_size(LogicalSize::new(420, 480))
        .build(&events)
        .context("cannot open a window")?;

    let (origin, titles) = (address.origin(), events.create_proxy());
    let mut context = WebContext::new(Some(info.data_dir.join("webview")));
    let page = WebViewBuilder::new_with_web_context(&mut context)
        .with_url(address.as_str())
        .with_clipboard(true)
        .with_navigation_handler(move |to| Url::parse(&to).is_ok_and(|to| to.origin() == origin))
        .with_new_window_req_handler(|to, _| {
            open_outside(&to);
            NewWindowResponse::Deny
        })
        .with_document_title_changed_handler(move |title| drop(titles.send_event(title)));
    let _page = attach(page, &window).context("cannot start the system's webview")?;

    events.run_return(|event, _, flow| match event {
        Event::NewEvents(_) => *flow = ControlFlow::Wait,
        Event::UserEvent(title) if !title.is_empty() => window.set_title(&title),
        Event::WindowEvent { event: WindowEvent::CloseRequested | WindowEvent::Destroyed, .. } => {
            *flow = ControlFlow::Exit;
        }
        _ => {}
    });
    Ok(())
}

fn open_outside(address: &str) {
    if let Some(address) = Url::parse(address).ok().filter(|it| matches!(it.scheme(), "http" | "https" | "mailto"))
        && let Err(error) = open::that_detached(address.as_str())
    {
        eprintln!("No browser could be started: {error}");
    }
}

#[cfg(target_os = "linux")]
fn start_gtk(info: &HostInfo) -> Result<()> {
    gtk::init().context(format_args!("there is no display to open a window on; try `{} web`", info.name))?;
    if let Err(error) = gtk::Window::set_default_icon_from_file(crate::icon::save(info)?) {
        eprintln!("The window has no icon: {error}");
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn attach(page: WebViewBuilder<'_>, window: &Window) -> wry::Result<WebView> {
    use tao::platform::unix::WindowExtUnix;
    use wry::WebViewBuilderExtUnix;
    page.build_gtk(window.default_vbox().expect("tao gives a window a box unless told not to"))
}

#[cfg(not(target_os = "linux"))]
fn attach(page: WebViewBuilder<'_>, window: &Window) -> wry::Result<WebView> {
    page.build(window)
}
