// The scene from one photo. Alpha is how much of a pixel the photo saw.
#ifdef VERTEX
uniform mat4 clip_from_world;
uniform float far_depth;  // for the shell; 0 leaves it at its true depth
in vec3 position;
out vec3 world;
#ifndef SOLID
in float extra;
out float wall_u_or_tearing;
#endif
void main() {
    gl_Position = clip_from_world * vec4(position, 1);
#if defined(LEVEL) || defined(WALLS)
    if (far_depth > 0) gl_Position.z = gl_Position.w * far_depth;
#endif
    world = position;
#ifndef SOLID
    wall_u_or_tearing = extra;
#endif
}
#else
in vec3 world;
#ifndef SOLID
in float wall_u_or_tearing;
#endif
out vec4 pixel;
uniform sampler2D picture;
uniform vec3 eye;

vec2 panorama_uv(vec3 d) {
    return vec2(0.5 - atan(d.x, d.z) / 6.2831853, atan(length(d.xz), d.y) / 3.1415927);
}

#if defined(PHOTO) || defined(PANORAMA)
uniform mat4 photo_from_world;
uniform float margin;

void main() {
#ifdef PHOTO
    vec4 seen = photo_from_world * vec4(world, 1);
    vec2 uv = vec2(0.5, -0.5) * seen.xy / seen.w + 0.5;
    float alpha = 1 - smoothstep(0, 1, length(max(abs(uv - 0.5) - 0.5, 0) / margin));
    vec3 colour = texture(picture, 1 - abs(1 - abs(uv)), -0.4).rgb;
    vec2 a = dFdx(uv) * textureSize(picture, 0), b = dFdy(uv) * textureSize(picture, 0);
#else
    vec2 uv = panorama_uv(world - eye), a = dFdx(uv), b = dFdy(uv);
    // Steps across the seam, or round a pole, would otherwise look long and pick a blurred copy.
    vec2 squeeze = vec2(sin(3.1415927 * uv.y), 1);
    a = (a - round(a)) * squeeze, b = (b - round(b)) * squeeze;
    float alpha = 1;
    vec3 colour = textureGrad(picture, uv, 0.75 * a, 0.75 * b).rgb;
    a.x *= 2, b.x *= 2;
#endif
#ifdef SOLID
    pixel = vec4(colour, 1);
#else
    // Between an object and what lies behind it, the photo dissolves as it is stretched.
    float stretch = (dot(a, a) + dot(b, b)) / (abs(a.x * b.y - a.y * b.x) + 1e-20);
    alpha *= 1 - smoothstep(0.0, 0.3, wall_u_or_tearing) * smoothstep(3.0, 7.0, stretch);
    if (alpha < 0.02) discard;
    pixel = vec4(colour, alpha);
#endif
}
#else
uniform sampler2D detail, paint;
uniform mat3 room_from_world;
uniform vec3 room_low, room_high;
uniform float detail_m;

void main() {
    vec3 room = room_from_world * world;
#ifdef WALLS
    vec2 uv = vec2(wall_u_or_tearing, log(1 + max(world.y, 0) / 3) / log(1 + room_high.y / 3));
    vec2 across = vec2(room.x + room.z, room.y);
#else
    vec2 uv = (room.xz - room_low.xz) / (room_high.xz - room_low.xz) + wall_u_or_tearing;
    vec2 across = room.xz;
#endif
    vec3 colour = texture(picture, uv, -0.7).rgb + textureLod(paint, panorama_uv(world - eye), 0).rgb - 128.0 / 255;
    pixel = vec4(2 * colour * texture(detail, across / detail_m, -0.7).rgb, 0);
}
#endif
#endif
