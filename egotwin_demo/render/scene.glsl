// A scene's meshes, whose light is baked in.
#ifdef VERTEX
uniform mat4 clip_from_world, displacement;
uniform vec4 cut;  // a plane; what lies on its negative side is left out
in vec3 position, colour;
in vec2 uv;
out vec3 world, tint;
out vec2 texel;
void main() {
    vec4 moved = displacement * vec4(position, 1);
    gl_Position = clip_from_world * moved;
    gl_ClipDistance[0] = dot(cut, moved);
    world = moved.xyz, tint = colour, texel = uv;
}
#else
uniform sampler2D picture;
in vec3 world, tint;
in vec2 texel;
out vec4 pixel;

#if defined(PHOTO) || defined(PANORAMA)
uniform sampler2D photo;
uniform mat4 photo_from_world;
uniform float photo_weight;

vec4 with_photo(vec3 baked) {
    vec4 seen = photo_from_world * vec4(world, 1);
#ifdef PHOTO
    vec2 uv = vec2(0.5, -0.5) * seen.xy / max(seen.w, 1e-6) + 0.5;
    // The edge of the photo is hard only where nothing beyond it can be in view.
    float inside = 1 - smoothstep(0.5 - 0.2 * (1.001 - photo_weight), 0.5, max(abs(uv.x - 0.5), abs(uv.y - 0.5)));
    return vec4(mix(baked, texture(photo, uv, -0.4).rgb, photo_weight * inside), step(1e-4, inside));
#else
    vec2 uv = vec2(0.5 + atan(seen.x, -seen.z) / 6.2831853, atan(length(seen.xz), seen.y) / 3.1415927);
    vec2 a = dFdx(uv), b = dFdy(uv);  // a step across the seam is not a long one
    return vec4(mix(baked, textureGrad(photo, uv, 0.7 * (a - round(a)), 0.7 * (b - round(b))).rgb, photo_weight), 1);
#endif
}
#endif

#ifdef SHADOWS
uniform vec4 occluders[4];  // centre and radius
uniform vec3 to_light;

float unshadowed() {
    float lit = 1;
    for (int i = 0; i < 4; i++) {
        vec3 to_ball = occluders[i].xyz - world;
        float along = dot(to_ball, to_light), radius = occluders[i].w;
        float blur = 1.5 * radius + 0.45 * abs(along) + 1e-4;
        float near = max(1 - (dot(to_ball, to_ball) - 0.8 * along * max(along, 0)) / (blur * blur), 0);
        lit *= 1 - 0.8 * near * near * radius * radius * 1.6 / (blur * blur);
    }
    return lit;
}
#endif

void main() {
    pixel = vec4(tint * texture(picture, texel, -0.5).rgb, 1);
#if defined(PHOTO) || defined(PANORAMA)
    pixel = with_photo(pixel.rgb);
#endif
#ifdef SHADOWS
    pixel.rgb *= unshadowed();
#endif
}
#endif
