// The scene from one photo. Alpha is how much of a pixel the photo saw.
#ifdef VERTEX
uniform mat4 clip_from_world;
in vec3 position;
in float extra;
out vec3 world;
out float wall_u_or_tearing;
void main() {
    gl_Position = clip_from_world * vec4(position, 1);
    world = position;
    wall_u_or_tearing = extra;
}
#else
in vec3 world;
in float wall_u_or_tearing;
out vec4 pixel;
uniform sampler2D picture;

#ifdef PHOTO
uniform mat4 photo_from_world;
uniform float margin;

void main() {
    vec4 seen = photo_from_world * vec4(world, 1);
    vec2 uv = vec2(0.5, -0.5) * seen.xy / seen.w + 0.5;
    vec2 outside = max(abs(uv - 0.5) - 0.5, 0) / margin;
    // Between an object and what lies behind it, the photo dissolves as it is stretched.
    vec2 a = dFdx(uv) * textureSize(picture, 0), b = dFdy(uv) * textureSize(picture, 0);
    float stretch = (dot(a, a) + dot(b, b)) / (abs(a.x * b.y - a.y * b.x) + 1e-12);
    float torn = smoothstep(0.0, 0.3, wall_u_or_tearing) * smoothstep(3.0, 7.0, stretch);
    float alpha = (1 - smoothstep(0, 1, length(outside))) * (1 - torn);
    vec3 colour = texture(picture, 1 - abs(1 - abs(uv)), -0.4).rgb;
    if (alpha < 0.02) discard;
    pixel = vec4(colour, alpha);
}
#else
uniform sampler2D detail, paint;
uniform mat3 room_from_world;
uniform vec3 room_low, room_high, eye;
uniform float detail_m;

void main() {
    vec3 room = room_from_world * world;
#ifdef WALLS
    float u = 1 - abs(1 - mod(wall_u_or_tearing, 2));
    vec2 uv = vec2(u, log(1 + max(world.y, 0) / 3) / log(1 + room_high.y / 3));
    vec2 across = vec2(room.x + room.z, room.y);
#else
    vec2 uv = (room.xz - room_low.xz) / (room_high.xz - room_low.xz) + wall_u_or_tearing;
    vec2 across = room.xz;
#endif
    vec3 d = normalize(world - eye);
    vec3 painted = textureLod(paint, vec2(0.5 - atan(d.x, d.z) / 6.2831853, acos(d.y) / 3.1415927), 0).rgb;
    vec3 colour = texture(picture, uv).rgb + painted;
    pixel = vec4(colour * texture(detail, across / detail_m, -0.7).rgb, 0);
}
#endif
#endif
