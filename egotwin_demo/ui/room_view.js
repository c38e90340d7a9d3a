// Plays a take's GLB in step with its video, which Gradio's own 3D viewer cannot be made to do.
// It reads only what formats/gltf_document.py writes: packed arrays, no scales, and evenly spaced keys.
(() => {
  const VERTEX = `#version 300 es
    layout(location = 0) in vec3 position;
    layout(location = 1) in vec2 uv;
    layout(location = 2) in vec3 colour;
    layout(location = 3) in vec3 normal;
    layout(location = 4) in vec4 bones;
    layout(location = 5) in vec4 weights;
    uniform mat4 clipFromWorld;
    uniform mat4x3 worldFrom[64];
    uniform bool skinned;
    out vec3 point, tint;
    out vec2 texel;
    void main() {
      mat4x3 T = skinned ? mat4x3(0) : worldFrom[0];
      if (skinned) for (int n = 0; n < 4; n++) T += weights[n] * worldFrom[int(bones[n])];
      point = T * vec4(position, 1);
      texel = uv;
      tint = pow(colour, vec3(1.0 / 2.2));
      if (skinned) tint *= 0.8 + 0.3 * dot(normalize(T * vec4(normal, 0)), vec3(0.36, 0.8, 0.48));
      gl_Position = clipFromWorld * vec4(point, 1);
    }`;
  const FRAGMENT = `#version 300 es
    precision highp float;
    uniform sampler2D picture;
    uniform bool cut;
    uniform vec3 feet, eye;
    in vec3 point, tint;
    in vec2 texel;
    out vec4 pixel;
    void main() {
      // The room is cut away above head height, and wherever it would hide the body.
      vec2 back = eye.xz - feet.xz;
      float nearer = dot(point.xz - feet.xz, normalize(back));
      if (cut && (point.y > 2.12 || nearer > 0.7 && point.y > max(0.1, 0.7 * eye.y * nearer / length(back)))) discard;
      float shadow = cut && point.y < 0.05 ? 0.35 * (1.0 - smoothstep(0.1, 0.5, distance(point.xz, feet.xz))) : 0.0;
      pixel = vec4((1.0 - shadow) * tint * texture(picture, texel).rgb, 1);
    }`;
  const ATTRIBUTES = ["POSITION", "TEXCOORD_0", "COLOR_0", "NORMAL", "JOINTS_0", "WEIGHTS_0"];
  const ARRAYS = { 5126: Float32Array, 5123: Uint16Array, 5125: Uint32Array };
  const WIDTHS = { SCALAR: 1, VEC2: 2, VEC3: 3, VEC4: 4, MAT4: 16 };
  const ORANGE = [0.95, 0.17, 0.01], GREY = [0.27, 0.28, 0.33];

  async function readGlb(url) {
    const answer = await fetch(url);
    if (!answer.ok) throw new Error(`status ${answer.status}`);
    const bytes = await answer.arrayBuffer(), size = new DataView(bytes).getUint32(12, true);
    const file = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 20, size)));
    const view = (index) => {
      const start = 28 + size + file.bufferViews[index].byteOffset;
      return bytes.slice(start, start + file.bufferViews[index].byteLength);
    };
    file.values = file.accessors.map((accessor) => new ARRAYS[accessor.componentType](view(accessor.bufferView)));
    file.pictures = await Promise.all((file.images ?? []).map((image) => createImageBitmap(new Blob([view(image.bufferView)]))));
    return file;
  }

  function rigid([tx, ty, tz] = [0, 0, 0], rotation = [0, 0, 0, 1]) {
    const [x, y, z, w] = rotation.map((part) => part / Math.hypot(...rotation));
    return new DOMMatrix([
      1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w), 0,
      2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w), 0,
      2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y), 0,
      tx, ty, tz, 1,
    ]);
  }

  const lengthOf = (file) => file.accessors[file.animations[0].samplers[0].input].max[0];
  const originOf = (T) => [T.m41, T.m42, T.m43];
  const upperRows = (T) => [...T.toFloat32Array()].filter((_, index) => index % 4 < 3);

  // T_world_node for every node.
  function posed(file, seconds) {
    const nodes = file.nodes.map((node) => ({ ...node })), { channels, samplers } = file.animations[0], Ts = [];
    for (const { sampler, target } of channels) {
      const keys = file.values[samplers[sampler].output], width = target.path == "rotation" ? 4 : 3;
      const last = keys.length / width - 1, at = last * Math.min(seconds / lengthOf(file) || 0, 1);
      const before = Math.floor(at) * width, after = Math.ceil(at) * width;
      nodes[target.node][target.path] = Array.from({ length: width }, (_, n) => keys[before + n] + (at % 1) * (keys[after + n] - keys[before + n]));
    }
    const place = (index, parent) => {
      Ts[index] = parent.multiply(rigid(nodes[index].translation, nodes[index].rotation));
      nodes[index].children?.forEach((child) => place(child, Ts[index]));
    };
    file.scenes[0].nodes.forEach((index) => place(index, new DOMMatrix()));
    return Ts;
  }

  class RoomView {
    constructor(canvas, gl, file) {
      Object.assign(this, { canvas, gl, file, yaw: 205, pitch: 32, range: 3.6 + file.skins.length });
      this.program = gl.createProgram();
      for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
        const shader = gl.createShader(kind);
        gl.shaderSource(shader, source);
        gl.compileShader(shader);
        gl.attachShader(this.program, shader);
      }
      gl.linkProgram(this.program);
      gl.useProgram(this.program);
      gl.enable(gl.DEPTH_TEST);
      gl.enable(gl.CULL_FACE);
      this.textures = file.pictures.map((picture) => this.texture(picture));
      this.white = this.texture(new ImageData(new Uint8ClampedArray(4).fill(255), 1));
      this.meshes = file.meshes.map((mesh) => mesh.primitives.map((primitive) => this.triangles(primitive)));

      this.camera = file.nodes.findIndex((node) => "camera" in node);
      const { yfov, aspectRatio } = file.cameras[0].perspective, y = 0.4 * Math.tan(yfov / 2), x = y * aspectRatio;
      const rim = [[-x, -y, -0.4], [x, -y, -0.4], [x, y, -0.4], [-x, y, -0.4]];
      this.frustum = this.lines(rim.flatMap((corner, n) => [[0, 0, 0], corner, corner, rim[(n + 1) % 4]]), ORANGE);
      const path = Array.from({ length: 61 }, (_, n) => originOf(posed(file, (n / 60) * lengthOf(file))[this.camera]));
      this.guides = [this.lines(path.slice(1).flatMap((point, n) => [path[n], point]), ORANGE)];
      if (file.meshes.length == file.skins.length) {  // no room, so a grid stands for the floor
        const metres = Array.from({ length: 81 }, (_, n) => n - 40);
        this.guides.push(this.lines(metres.flatMap((m) => [[m, 0, -40], [m, 0, 40], [-40, 0, m], [40, 0, m]]), GREY));
      }

      canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
      canvas.onpointermove = (event) => {
        if (!canvas.hasPointerCapture(event.pointerId)) return;
        this.yaw -= 0.4 * event.movementX;
        this.pitch = Math.min(Math.max(this.pitch + 0.3 * event.movementY, 0), 85);
      };
      canvas.onwheel = (event) => {
        event.preventDefault();
        this.range = Math.min(Math.max(this.range * 1.12 ** Math.sign(event.deltaY), 1.2), 30);
      };
    }

    texture(picture) {
      const { gl } = this, texture = gl.createTexture();
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAX_LEVEL, 3);  // beyond that, an atlas's charts bleed
      gl.generateMipmap(gl.TEXTURE_2D);
      return texture;
    }

    // `arrays` has the values, their width and their type for each attribute's location.
    vertices(arrays) {
      const { gl } = this, vertices = gl.createVertexArray();
      gl.bindVertexArray(vertices);
      arrays.forEach((array, location) => {
        if (!array) return;
        gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
        gl.bufferData(gl.ARRAY_BUFFER, array[0], gl.STATIC_DRAW);
        gl.enableVertexAttribArray(location);
        gl.vertexAttribPointer(location, array[1], array[2], false, 0, 0);
      });
      return vertices;
    }

    // This and `lines` return a function that draws them.
    triangles({ attributes, indices, material }) {
      const { gl, file } = this, { count, componentType } = file.accessors[indices];
      const array = (index) => [file.values[index], WIDTHS[file.accessors[index].type], file.accessors[index].componentType];
      const vertices = this.vertices(ATTRIBUTES.map((name) => name in attributes && array(attributes[name])));
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, file.values[indices], gl.STATIC_DRAW);
      const image = file.textures?.[file.materials[material].pbrMetallicRoughness.baseColorTexture?.index]?.source;
      return () => {
        gl.bindTexture(gl.TEXTURE_2D, this.textures[image] ?? this.white);
        gl.bindVertexArray(vertices);
        gl.drawElements(gl.TRIANGLES, count, componentType, 0);
      };
    }

    lines(ends, colour) {
      const { gl } = this, vertices = this.vertices([[new Float32Array(ends.flat()), 3, gl.FLOAT]]);
      return () => {
        gl.bindTexture(gl.TEXTURE_2D, this.white);
        gl.bindVertexArray(vertices);
        gl.vertexAttrib3fv(ATTRIBUTES.indexOf("COLOR_0"), colour);
        gl.drawArrays(gl.LINES, 0, ends.length);
      };
    }

    // Only if something has changed, since a machine without a GPU needs its cores for the next take.
    draw(seconds) {
      const { gl, canvas, file } = this, uniform = (name) => gl.getUniformLocation(this.program, name);
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
      if (this.drawn == (this.drawn = [seconds, this.yaw, this.pitch, this.range, width].join()) || !width) return;
      if (canvas.width != width || canvas.height != height) Object.assign(canvas, { width, height });
      gl.viewport(0, 0, width, height);
      gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);

      const Ts = posed(file, seconds), pelvises = file.skins.map((skin) => originOf(Ts[skin.skeleton]));
      const [x, z] = [0, 2].map((axis) => pelvises.reduce((sum, pelvis) => sum + pelvis[axis], 0) / pelvises.length);
      const eye = new DOMMatrix().translate(x, 0.95, z).rotate(0, this.yaw, 0).rotate(-this.pitch, 0, 0).translate(0, 0, this.range);
      const lens = new DOMMatrix([2.4 * height / width, 0, 0, 0, 0, 2.4, 0, 0, 0, 0, -1.001, -1, 0, 0, -0.2, 0]);
      gl.uniformMatrix4fv(uniform("clipFromWorld"), false, lens.multiply(eye.inverse()).toFloat32Array());
      gl.uniform3fv(uniform("eye"), originOf(eye));
      gl.uniform3fv(uniform("feet"), [x, 0, z]);

      const show = (parts, placements, cut = false) => {
        gl.uniformMatrix4x3fv(uniform("worldFrom"), false, placements.flatMap(upperRows));
        gl.uniform1i(uniform("skinned"), placements.length > 1);
        gl.uniform1i(uniform("cut"), cut);
        parts.forEach((part) => part());
      };
      file.nodes.forEach((node, index) => {
        if ("skin" in node) {
          const skin = file.skins[node.skin], rests = file.values[skin.inverseBindMatrices];
          const rest = (n) => DOMMatrix.fromFloat32Array(rests.slice(16 * n, 16 * n + 16));
          show(this.meshes[node.mesh], skin.joints.map((joint, n) => Ts[joint].multiply(rest(n))));
        } else if ("mesh" in node) show(this.meshes[node.mesh], [Ts[index]], true);
      });
      show([this.frustum], [Ts[this.camera]]);
      show(this.guides, [new DOMMatrix()]);
      canvas.dataset.seconds = seconds.toFixed(2);
    }
  }

  let current = {};

  async function open(box, canvas) {
    current.gl?.getExtension("WEBGL_lose_context")?.loseContext();  // a browser allows only a few
    const own = (current = { canvas, gl: canvas.getContext("webgl2") });
    try {
      if (!own.gl) throw new Error("this browser has no WebGL 2");
      own.view = new RoomView(canvas, own.gl, await readGlb(box.dataset.glb));
    } catch (error) {
      box.querySelector("p").textContent = `The 3D view could not be shown: ${error.message}.`;
    }
  }

  function follow() {
    const box = document.querySelector("#room-view"), canvas = box?.querySelector("canvas");
    const isInView = canvas?.offsetParent && canvas.getBoundingClientRect().top < innerHeight;
    // Asking for every frame keeps the browser busy, even with nothing to draw.
    if (isInView && current.view) requestAnimationFrame(follow);
    else setTimeout(follow, 100);
    if (!isInView) return;
    if (canvas != current.canvas) open(box, canvas);
    // Until there is a video, it plays by itself.
    const video = document.querySelector("#take video"), { view } = current;
    view?.draw(video?.duration ? video.currentTime : (Math.floor(performance.now() / 125) / 8) % (lengthOf(view.file) + 0.5));
  }
  follow();
})();
