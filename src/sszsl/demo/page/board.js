// The canvas, and the history of what is on it. A state is {strokes}, or {image, url} for a picture that was opened.
const WIDTH = 800, HEIGHT = 600, EMPTY = { strokes: [] };

export class Board {
  #states = [EMPTY];
  #pointer = null;
  #stroke = null;

  constructor(canvas, onChange) {
    Object.assign(this, { canvas, onChange });
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, (event) => this.#lift(event));
    new ResizeObserver(() => this.#paint()).observe(canvas);
  }

  get #state() { return this.#states.at(-1); }
  get canUndo() { return this.#states.length > 1; }
  get sketch() { return this.#state.url ?? (this.#state.strokes.length ? this.#state.strokes : null); }

  undo() {
    if (this.canUndo) this.#states.pop();
    this.#changed();
  }

  clear() { this.#push(EMPTY); }

  // The server reads more formats than a browser can show.
  async open(file) {
    const url = await new Promise((resolve, reject) => {
      const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
      reader.readAsDataURL(file);
    });
    const image = Object.assign(new Image(), { src: url });
    this.#push({ url, strokes: [], image: await image.decode().then(() => image, () => null) });
  }

  #push(state) {
    this.#states.push(state);
    this.#changed();
  }

  #changed() {
    this.#paint();
    this.onChange();
  }

  #press(event) {
    if (this.#pointer !== null || event.button) return;
    this.#pointer = event.pointerId;
    this.#stroke = [[], []];
    this.canvas.setPointerCapture(event.pointerId);
    this.#move(event);
  }

  #move(event) {
    if (event.pointerId !== this.#pointer) return;
    const box = this.canvas.getBoundingClientRect(), events = event.getCoalescedEvents?.() ?? [];
    const within = (value, most) => Math.round(10 * Math.min(Math.max(value * most, 0), most)) / 10;
    for (const { clientX, clientY } of events.length ? events : [event]) {
      this.#stroke[0].push(within((clientX - box.left) / box.width, WIDTH));
      this.#stroke[1].push(within((clientY - box.top) / box.height, HEIGHT));
    }
    this.#paint();
  }

  #lift(event) {
    if (event.pointerId !== this.#pointer) return;
    const strokes = [...this.#state.strokes, this.#stroke];
    this.#pointer = this.#stroke = null;
    this.#push({ strokes });
  }

  #paint() {
    const { canvas } = this, pen = canvas.getContext("2d"), { image, strokes } = this.#state;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.width * HEIGHT / WIDTH);
    pen.scale(canvas.width / WIDTH, canvas.width / WIDTH);
    if (image && !this.#stroke) {
      const scale = Math.min(WIDTH / image.width, HEIGHT / image.height);
      const [width, height] = [image.width * scale, image.height * scale];
      pen.fillStyle = "#ccc"; // so that white ink on a clear ground shows too
      pen.fillRect(0, 0, WIDTH, HEIGHT);
      pen.drawImage(image, (WIDTH - width) / 2, (HEIGHT - height) / 2, width, height);
    }
    Object.assign(pen, { lineWidth: 4, lineCap: "round", lineJoin: "round", strokeStyle: "#111" });
    for (const [xs, ys] of this.#stroke ? [...strokes, this.#stroke] : strokes) {
      pen.beginPath();
      pen.moveTo(xs[0] - 0.01, ys[0]);
      xs.forEach((x, at) => pen.lineTo(x, ys[at]));
      pen.stroke();
    }
  }
}
