"""A camera for the door page whose pictures a test chooses, moment by moment."""

import time
from base64 import b64encode

from tests.photos import encode
from tests.visitors import nobody

EMPTY = nobody()
# getUserMedia gives the stream of a canvas. Python is told which prompt is on the screen.
CAMERA = """
window.tracks = [];
window.views = [];
const canvas = document.createElement("canvas");
let picture;
async function film() {
  for (;;) {
    const next = new Promise((resolve) => setTimeout(resolve, 70));
    const jpeg = await nextPicture(document.querySelector(".reader")?.dataset.view ?? "");
    picture = await createImageBitmap(new Blob([Uint8Array.fromBase64(jpeg)]));
    paint();
    await next;
  }
}
function paint() {
  if (!picture) return;
  const { width, height } = picture;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
}
navigator.mediaDevices.getUserMedia = async () => {
  if (window.cameraFault) throw new DOMException("The test has broken it.", window.cameraFault);
  if (!tracks.length) film(), setInterval(paint, 200);
  const stream = canvas.captureStream();
  tracks.push(...stream.getTracks());
  return stream;
};
const note = (view) => view !== views.at(-1) && views.push(view);
new MutationObserver(([change]) => note(change.target.dataset.view))
  .observe(document, { subtree: true, attributeFilter: ["data-view"] });
"""


def pair(page, code, shown="Palm", url=""):
    page.goto(f"{url}/door")
    page.get_by_label("Pairing code").fill(code)
    page.get_by_label(shown, exact=True).check()
    page.get_by_role("button", name="Pair").click()


class Doorway:
    def __init__(self, page):
        self._page, self._visitor = page, None
        self.attempts, self.frames = [], 0  # the body of each attempt started; frames answered
        page.expose_function("nextPicture", self._next_picture)
        page.add_init_script(CAMERA)
        page.on("requestfinished", self._count)

    def enter(self, visitor):
        """`visitor` gives the next picture for the prompt on the screen."""
        self._visitor = visitor

    def leave(self):
        self._visitor = None

    @property
    def views(self):
        """All that the screen has shown, in order."""
        return self._page.evaluate("views")

    def wait_until(self, condition, seconds=30):
        """The camera runs only while Playwright waits, so tests must not sleep."""
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.views
            self._page.wait_for_timeout(50)

    def wait_for_frames(self, count):
        total = self.frames + count
        self.wait_until(lambda: self.frames >= total)

    def _next_picture(self, view):
        return b64encode(encode(self._visitor(view) if self._visitor else EMPTY)).decode()

    def _count(self, request):
        if request.url.endswith("/attempts"):
            self.attempts.append(request.post_data_json)
        self.frames += request.url.endswith("/frames")
